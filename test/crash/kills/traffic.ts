import { repeat } from "../../../src/core/repeat.ts";
import { type TestSpan, traces } from "../../support/otlp.ts";
import type { Dice } from "../dice.ts";
import { HOLD_ABOVE, PAYOUT_LIMIT } from "../policy.ts";
import type { Users } from "../users.ts";
import type { Service, World } from "../world.ts";
import type { HttpDoor } from "./door.ts";

/** Each service makes one request in this time. */
const REQUEST_MS = 100;
/** A service joins with this much of a healthy past, and then this much of a failing one. */
export const PAST = { healthyMs: 30_000, failingMs: 6000 };

/** Exporters, alert senders, agents and an approver. Like real ones, they send again whatever got no answer. */
export class Traffic {
  door: HttpDoor | undefined;
  /** By service that has joined. */
  readonly spans = new Map<Service, { sent: number; acknowledged: number; through: number }>();
  readonly #world: World;
  readonly #users: Users;
  readonly #dice: Dice;
  readonly #unsent: { body: Uint8Array; sizes: [Service, number][] }[] = [];
  readonly #loops;
  #troubling = true;
  #traces = 0;

  constructor(world: World, users: Users, dice: Dice) {
    [this.#world, this.#users, this.#dice] = [world, users, dice];
    const every = (ms: number, work: (door: HttpDoor) => Promise<unknown>) =>
      repeat(async () => void (this.door && (await work(this.door).catch(() => {}))), ms, console.error);
    this.#loops = [
      every(250, (door) => this.#export(door)),
      every(400, (door) => this.#alert(door)),
      every(150, (door) => this.#refund(door)),
      every(3000, async (door) => this.#troubling && users.ask(door, users.newCall("payouts", PAYOUT_LIMIT + 1))),
      every(200, (door) => this.#decide(door)),
    ];
  }

  /** The next service breaks, and its alert fires. With `silently`, it also stops sending, which ends the alert. */
  breakNext(silently: boolean): void {
    const service = this.#world.services.find((one) => !this.spans.has(one));
    if (!service) return;
    const now = Date.now();
    service.release("bad-1", now - PAST.failingMs);
    this.spans.set(service, { sent: 0, acknowledged: 0, through: now - PAST.failingMs - PAST.healthyMs });
    this.#users.newAlarm(service.name, "HighErrorRate", now - PAST.failingMs);
    if (silently) service.mute(true, now);
  }

  /** No new alerts, calls or decisions from here on. */
  calm(): void {
    this.#troubling = false;
  }

  async stop(): Promise<void> {
    await Promise.all(this.#loops.map((loop) => loop.stop()));
  }

  async #export(door: HttpDoor): Promise<void> {
    const batch = [...this.spans].map(([service, tally]) => [service, this.#spansOf(service, tally)] as const);
    const { body } = traces(...batch.flatMap(([, spans]) => spans));
    this.#unsent.push({ body, sizes: batch.map(([service, spans]) => [service, spans.length]) });
    for (; this.#unsent[0]; this.#unsent.shift()) {
      await door.sendSpans(this.#unsent[0].body);
      for (const [service, size] of this.#unsent[0].sizes) {
        this.spans.get(service).acknowledged += size;
        this.#world.counts.add("spans acknowledged", size);
      }
    }
  }

  #spansOf(service: Service, tally: { sent: number; through: number }): TestSpan[] {
    const spans: TestSpan[] = [];
    for (const now = Date.now(); tally.through + REQUEST_MS < now; tally.through += REQUEST_MS) {
      const [start, { name }] = [tally.through, service];
      if (service.spent("silent", start, start + 1) > 0) continue;
      const error = service.spent("failing", start, start + 1) > 0 ? "declined" : undefined;
      spans.push({ service: name, environment: name, trace: ++this.#traces, id: 1, start, ms: 20, error });
    }
    tally.sent += spans.length;
    return spans;
  }

  async #alert(door: HttpDoor): Promise<void> {
    const users = this.#users;
    // These never end, so each one that was acknowledged must be found in an incident.
    if (this.#troubling) users.newAlarm("mainframe", `Check${users.alarms.length}`, Date.now());
    for (const alarm of users.alarms) {
      const service = this.#world.services.find(({ name }) => name === alarm.service);
      // An alert comes after the telemetry that set it off.
      if (service && !this.spans.get(service)?.acknowledged) continue;
      if (!alarm.acknowledged) await users.alert(door, alarm, "firing");
      else if (service && service.timeline.at(-1)?.condition !== "failing" && !alarm.over)
        await users.alert(door, alarm, "resolved");
    }
  }

  async #refund(door: HttpDoor): Promise<void> {
    const [users, dice] = [this.#users, this.#dice];
    if (this.#troubling) users.newCall("refunds", dice.chance(0.05) ? HOLD_ABOVE + 1 : dice.between(1, 9));
    const open = users.calls.filter(({ answers }) => (answers.at(-1)?.decision ?? "hold") === "hold");
    await Promise.allSettled(open.map((call) => users.ask(door, call)));
  }

  async #decide(door: HttpDoor): Promise<void> {
    if (!this.#troubling) return;
    for (const approval of await door.inbox()) {
      const verdict = approval.request.kind === "call" && this.#dice.chance(0.3) ? "rejected" : "approved";
      await Promise.allSettled([1, 2].map(() => this.#users.vote(door, approval, "admin", { verdict })));
    }
  }
}
