import { Injected, type Life, type Surroundings } from "./life.ts";

/** How a target treats a request. A "late" one takes effect only after Nightdesk has stopped waiting. */
const MANNERS = { prompt: 5, refusing: 1, "timed out after succeeding": 2, lost: 1, late: 1 };

/** Stands in for `fetch`, with only as much of a response as Nightdesk reads. */
export function networkOf({ world, dice, scheduler }: Surroundings, current: () => Life, isCalm: () => boolean) {
  const reply = (status: number, text = "") => ({
    status,
    ok: status === 200,
    body: [Buffer.from(text)],
    headers: new Map(),
  });
  const timeout = () => new Injected("injected: the operation timed out");

  return async (url: string, { method, body, headers }: { method: string; body?: string; headers: Headers }) => {
    const life = current();
    const travel = async (moves: number) => {
      await scheduler.pause(moves);
      life.pass("network");
    };
    life.pass("network");
    if (method === "GET") {
      await travel(dice.chance(0.15) ? 1 : 0);
      if (!isCalm() && dice.chance(0.05)) throw timeout();
      return reply(200, world.stateAt(url));
    }

    const apply = world.receive(url, body, headers.get("idempotency-key") ?? "");
    const manner = isCalm() ? "prompt" : dice.weighted(MANNERS);
    world.counts.add(`targets that were ${manner}`.replace("were timed", "timed"));
    if (!isCalm() && dice.chance(0.2)) life.light("network", 0, true);
    if (manner === "prompt" || manner === "timed out after succeeding") apply();
    if (manner === "late") void scheduler.pause(3).then(apply);
    const answers = manner === "prompt" || manner === "refusing";
    const delivery = world.deliveries[world.deliveries.length - 1];
    world.awaited += 1;
    await travel(answers ? dice.between(0, 1) : dice.between(1, 2)).finally(() => world.awaited--);
    delivery.declined = manner === "refusing";
    if (!answers) throw timeout();
    return reply(manner === "prompt" ? 200 : 500);
  };
}
