import { bold, print, printError } from "../../src/cli/output.ts";
import { messageOf } from "../../src/core/errors.ts";
import { SECOND } from "../../src/core/time.ts";
import { listenOn } from "../../src/server/listen.ts";
import { withDemo } from "../demo.ts";
import { USUAL_PORT } from "../server.ts";
import { buildDoor } from "./door.ts";
import { Round } from "./round.ts";

export interface ShowcaseOptions {
  readonly host?: string;
  readonly port?: number;
  readonly observed?: boolean;
  readonly signal: AbortSignal;
}

const clock = (): number => performance.now();
const onError = (error: unknown): void => printError(messageOf(error));

/** The demo for strangers: one shop after another behind the same door, until it is told to end. */
export async function showcase({
  host = "0.0.0.0",
  port = USUAL_PORT,
  observed,
  signal,
}: ShowcaseOptions): Promise<void> {
  let round: Round | undefined;
  const door = await buildDoor({ host, clock, onError, round: () => round });
  try {
    print(`${bold("Anyone")} who can reach ${await listenOn(door, host, port)} can use it, with no sign-in.`);
    while (!signal.aborted) {
      await withDemo({ port: 0, observed, signal }, async (demo) => {
        round = await Round.open(demo.api, clock);
        print("A fresh shop is open.");
        while (!round.isOver) await demo.pause(SECOND);
      }).catch((error: unknown) => {
        // A shop that crashed is replaced. One that cannot even start would only fail again.
        if (!round) throw error;
        onError(error);
      });
      round = undefined;
    }
  } finally {
    await door.close();
  }
}
