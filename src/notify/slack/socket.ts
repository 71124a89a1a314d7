import { WebClient, type WebClientOptions } from "@slack/web-api";
import { type Check, type Connection, type ConnectionState, Vitals } from "../../connections/connection.ts";
import { messageOf } from "../../core/errors.ts";
import { type Loop, repeat } from "../../core/repeat.ts";
import { type Clock, SECOND } from "../../core/time.ts";
import { explain, SILENT } from "./client.ts";

interface Envelope {
  readonly body: unknown;
  ack(reply?: object): Promise<void>;
}

/** Socket Mode: presses arrive over a connection that we open. */
export class SlackSocket implements Connection {
  readonly name = "Slack Socket Mode";
  readonly role = "notifier";
  readonly #appToken: string;
  readonly #options: WebClientOptions;
  readonly #vitals: Vitals;

  constructor(appToken: string, options: WebClientOptions, clock: Clock) {
    this.#appToken = appToken;
    this.#options = options;
    this.#vitals = new Vitals(clock);
  }

  state(): ConnectionState {
    return this.#vitals.state();
  }

  /** It does not connect, since Slack would hand this connection some of the server's presses. */
  async check(): Promise<Check[]> {
    await new WebClient(this.#appToken, this.#options).apps.connections.open().catch(explain);
    return [{ outcome: "ok", text: "The app-level token may open a connection." }];
  }

  listen(hear: (payload: unknown) => Promise<object | undefined>, onError: (error: unknown) => void): Loop {
    let isStopping = false;
    let hangUp = async (): Promise<void> => {};
    let reported = "";
    const stayConnected = async (): Promise<void> => {
      const { SocketModeClient } = await import("@slack/socket-mode");
      if (isStopping) return;
      // The library's own reconnection ends in an unhandled rejection when the network is down.
      const client = new SocketModeClient({
        appToken: this.#appToken,
        clientOptions: { ...this.#options },
        logger: SILENT,
        autoReconnectEnabled: false,
      });
      hangUp = () => client.disconnect();
      client.on("interactive", ({ body, ack }: Envelope) => void hear(body).then(ack).catch(onError));
      const ended = new Promise((resolve) => client.once("disconnected", resolve));
      await this.#vitals.watch(client.start().catch(explain));
      reported = "";
      await ended;
    };
    const loop = repeat(stayConnected, SECOND / 2, (cause) => {
      if (isStopping || messageOf(cause) === reported) return;
      reported = messageOf(cause);
      onError(new Error("Presses in Slack cannot arrive", { cause }));
    });
    return {
      async stop() {
        isStopping = true;
        void hangUp();
        await loop.stop();
      },
    };
  }
}
