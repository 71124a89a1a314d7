import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { type Dice, diceOf } from "../dice.ts";
import { type Account, INVARIANTS, judge, type Violation } from "../invariants.ts";
import { settingsFor } from "../policy.ts";
import { Users } from "../users.ts";
import { World } from "../world.ts";
import { doorAt, type HttpDoor } from "./door.ts";
import { launch, type ServerProcess } from "./process.ts";
import { PAST, Traffic } from "./traffic.ts";

/** How long a server may take to catch up, on a machine that is busy with other things. */
const PATIENCE_MS = 240_000;

const REAL_TIME = { now: Date.now, clock: Date.now, trueTimeOf: (reading: number) => reading };
const PACE = { autonomy: "ask", coolDownMs: 0, cap: 3, people: 1 } as const;

/** One data folder, the servers that run on it one after another, their targets, and traffic that never lets up. */
export class Rig {
  readonly folder = mkdtempSync(join(tmpdir(), "nightdesk-crash-"));
  readonly dice: Dice;
  readonly world: World;
  readonly users: Users;
  readonly traffic: Traffic;
  server: ServerProcess;
  /** Stands between a request to a target and its effect. The target answers once this resolves. */
  onRequest = async (apply: () => void): Promise<unknown> => apply();
  readonly #began = Date.now();
  readonly #targets = createServer(async (request, response) => {
    const url = `http://${request.headers.host}${request.url}`;
    if (request.method === "GET") return response.end(this.world.stateAt(url));
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    await this.onRequest(this.world.receive(url, body || undefined, String(request.headers["idempotency-key"])));
    response.end();
  });

  constructor(seed: number, services: number, budget: number) {
    this.dice = diceOf(seed);
    const policy = { idempotent: seed % 2 === 0, inspectable: seed % 4 < 2, edition: 1, budget, ...PACE };
    const names = Array.from({ length: services }, (_, index) => `service${index}`);
    this.world = new World(REAL_TIME, names, policy);
    this.users = new Users(this.world);
    this.traffic = new Traffic(this.world, this.users, this.dice);
  }

  /** Opens the targets and writes the configuration, with any `more` sections. */
  async prepare(more: object = {}): Promise<void> {
    await once(this.#targets.listen(0, "127.0.0.1"), "listening");
    const url = `http://127.0.0.1:${(this.#targets.address() as AddressInfo).port}`;
    const places = this.world.services.map(({ name }) => ({ subject: name, environment: name }));
    // No service is old enough for a detector, so that incidents come when the alerts do.
    const detection = { bucket: "1s", lateness: "1s", learning: "1h" };
    const settings = { ...settingsFor(this.world.policy, places, url), detection, ...more };
    mkdirSync(join(this.folder, "data"));
    writeFileSync(join(this.folder, "nightdesk.yaml"), JSON.stringify(settings));
  }

  launch(): ServerProcess {
    this.traffic.door = undefined;
    this.server = launch(this.folder);
    return this.server;
  }

  /** Starts a server, gives it an order if there is one, and turns the traffic on it. */
  async start(order?: object): Promise<string> {
    const url = await this.launch().url;
    if (!url) throw new Error(`The server did not start:\n${this.server.output()}`);
    if (order) await this.server.order(order);
    this.traffic.door = doorAt(url);
    return url;
  }

  /** Lets the running server catch up, then mends every service, and judges all that has happened. */
  async judge(): Promise<Violation[]> {
    const { world, users, traffic } = this;
    const door = traffic.door as HttpDoor;
    traffic.calm();
    const { rested, firing } = await this.#caughtUp(false);
    for (const service of traffic.spans.keys()) {
      service.release("good-2", Date.now());
      service.mute(false, Date.now());
    }
    await this.#caughtUp(true);
    await traffic.stop();
    const healed = await door.snapshot();
    const from = this.#began - 2 * (PAST.healthyMs + PAST.failingMs);
    const spans = [];
    for (const [{ name }, tally] of traffic.spans)
      spans.push({ name, ...tally, stored: await door.countSpans(name, from) });
    for (const { resolution = "left open" } of healed.incidents) world.counts.add(`incidents ${resolution}`);
    return judge({ world, users, rested, firing, healed, spans });
  }

  async close(): Promise<void> {
    await this.server?.kill();
    await this.traffic.stop();
    this.#targets.close().closeAllConnections();
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** The first look at which nothing is left to do, or the last that patience allows. */
  async #caughtUp(isMended: boolean): Promise<Account> {
    const { world, users, traffic } = this;
    for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(500)) {
      const [firing, unsent] = [users.firing(), users.alarms.some(({ acknowledged }) => !acknowledged)];
      const rested = await (traffic.door as HttpDoor).snapshot();
      const account = { world, users, firing, rested, healed: isMended ? rested : { ...rested, incidents: [] } };
      const missing = [...INVARIANTS.lost(account)].filter((detail) => detail.startsWith("alert"));
      if ((!unsent && [...missing, ...INVARIANTS.stuck(account)].length === 0) || Date.now() > deadline) return account;
    }
  }
}
