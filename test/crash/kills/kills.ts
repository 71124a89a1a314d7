import { once } from "node:events";
import { watch } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Counts } from "../counts.ts";
import type { Violation } from "../invariants.ts";
import { Rig } from "./rig.ts";

/** Starts a server and has it killed. Gives false if its moment never came. */
type Kill = (rig: Rig) => Promise<boolean>;

const LONGEST_WAIT_MS = 90_000;
/** More frequent outages would only slow a server that is short of CPU. */
const NEXT_OUTAGE_MS = 30_000;

/** Services go on breaking until the server is dead, since a moment may need an incident to come by. */
async function untilDead({ server, traffic, dice }: Rig, needsIncident: boolean): Promise<boolean> {
  for (let waited = 0; waited < LONGEST_WAIT_MS; waited += NEXT_OUTAGE_MS) {
    if (needsIncident) traffic.breakNext(false);
    if (needsIncident && dice.chance(0.15)) traffic.breakNext(true);
    const ended = await Promise.race([server.ended, sleep(NEXT_OUTAGE_MS, undefined, { ref: false })]);
    if (ended !== undefined) return true;
  }
  await server.kill();
  return false;
}

const inServer =
  (arm: { when: string; event?: string; route?: string }): Kill =>
  async (rig) => {
    await rig.start({ arm });
    return untilDead(rig, /^(incident|action)\.|approve$/.test(arm.event ?? arm.route ?? ""));
  };

const atTarget =
  (takesEffect: boolean): Kill =>
  async (rig) => {
    // Only once it listens: a server may send what it still owes before that.
    await rig.start();
    const usual = rig.onRequest;
    rig.onRequest = (apply) => {
      if (takesEffect) apply();
      return rig.server.kill();
    };
    return untilDead(rig, true).finally(() => (rig.onRequest = usual));
  };

const EVENTS = [
  "incident.opened",
  "approval.requested",
  "approval.settled",
  "action.started",
  "action.finished",
  "undo.started",
  "undo.finished",
  "incident.resolved",
];
const ROUTES = { spans: "/v1/traces", "an alert": "/alertmanager", "the guard": "/calls", "an approval": "/approve" };

const NAMED: Record<string, Kill> = Object.fromEntries([
  ...["before", "after"].flatMap((when) => [
    ...EVENTS.map((event) => [`${when} the commit of ${event}`, inServer({ when, event })]),
    ...Object.entries(ROUTES).map(([what, route]) => [`${when} the answer to ${what}`, inServer({ when, route })]),
  ]),
  ["as a target receives a request", atTarget(false)],
  ["as a target has carried out a request", atTarget(true)],
]);

export const KILLS: Record<string, Kill> = {
  ...NAMED,
  async "at random"(rig) {
    await rig.start();
    if (rig.dice.chance(0.5)) rig.traffic.breakNext(rig.dice.chance(0.3));
    await sleep(rig.dice.between(50, 2500));
    await rig.server.kill();
    return true;
  },
  async "while starting"(rig) {
    // Starting ends with the stores, so the clock runs from the first touch of the data folder.
    const server = rig.launch();
    const watcher = watch(join(rig.folder, "data"));
    await Promise.race([server.url, once(watcher, "change").then(() => sleep(rig.dice.between(0, 150)))]);
    watcher.close();
    await server.kill();
    return true;
  },
};

/** The moment of each of a run's kills: every named one in turn, with one at random or at start-up after each. */
export function momentOf(index: number): string {
  const named = Object.keys(NAMED);
  if (index % 2 === 0) return named[((index / 2) * 7) % named.length];
  return index % 8 === 3 ? "while starting" : "at random";
}

export interface Round {
  readonly violations: readonly Violation[];
  readonly counts: Counts;
}

/** Kills a server at each of these moments, on one data folder, and then judges what its successor knows. */
export async function killRound(seed: number, moments: readonly string[], stop?: AbortSignal): Promise<Round> {
  const rig = new Rig(seed, moments.length + 10, 60 * moments.length);
  try {
    await rig.prepare();
    for (const moment of moments) {
      if (stop?.aborted) break;
      const came = await KILLS[moment](rig);
      const ending = await rig.server.ended;
      if (ending !== "SIGKILL") throw new Error(`The server ended by itself (${ending}):\n${rig.server.output()}`);
      rig.world.counts.add(`kills ${came ? moment : `after waiting in vain ${moment}`}`);
    }
    await rig.start();
    return { violations: await rig.judge(), counts: rig.world.counts };
  } finally {
    await rig.close();
  }
}
