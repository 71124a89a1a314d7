import { expect, test } from "vitest";
import { type Behaviour, START, scenario } from "../../test/support/scenario.ts";
import { randomId } from "../core/digest.ts";
import { MINUTE } from "../core/time.ts";
import { diagnose } from "./diagnose.ts";
import { Probes } from "./probes.ts";
import { Reader } from "./reader.ts";
import { withSelfCheck } from "./self-check/self-check.ts";

const [ONSET, END] = [20, 40];
type Gauges = Record<string, number>;

function gauges(usual: Gauges, moved: Gauges = {}, from = ONSET, to = END): Behaviour {
  return (minute) => ({ count: 0, gauges: minute >= from && minute < to ? { ...usual, ...moved } : usual });
}

async function suspectsOf(services: Record<string, Behaviour>, calls: [string, string][] = []): Promise<string[]> {
  const request = { onset: START + ONSET * MINUTE, until: START + END * MINUTE };
  const source = scenario(services, calls);
  const reader = new Reader({ source, probes: new Probes([]), clock: () => request.until, newId: randomId });
  const { suspects, selfCheck } = withSelfCheck(await diagnose(request, reader, () => {}), reader);
  expect(selfCheck?.conditions.find(({ name }) => name === "claims")).toMatchObject({ passed: true });
  return suspects.map(({ subject }) => subject);
}

test("a lasting delay in a little-used service outranks a burst in a bystander", async () => {
  const suspects = await suspectsOf({
    web: gauges({ latency: 0.1, load: 100, diskio: 0 }),
    mail: gauges({ latency: 0.01, load: 2, diskio: 0 }, { latency: 0.4 }),
    db: gauges({ diskio: 1000 }, { diskio: 5e6 }, 23, 27),
  });
  expect(suspects[0]).toBe("mail");
});

test("with no graph, a caller whose sockets fill as it waits is not taken for the cause", async () => {
  const suspects = await suspectsOf({
    web: gauges({ latency: 20, socket: 2 }, { latency: 620, socket: 20 }),
    cart: gauges({ latency: 8, socket: 10 }, { latency: 208 }),
    ads: gauges({ latency: 5, socket: 10 }),
  });
  expect(suspects.slice(0, 2)).toEqual(["cart", "web"]);
});

test("a callee that answers quickly is suspected when all of its callers wait longer", async () => {
  const [calm, slow] = [{ client_latency: 0.02 }, { client_latency: 0.5 }];
  const quick = gauges({ latency: 0.01 });
  const suspects = await suspectsOf({ web: gauges(calm), orders: gauges(calm, slow), cart: quick, mail: quick }, [
    ["web", "cart"],
    ["orders", "cart"],
    ["orders", "mail"],
  ]);
  expect(suspects.sort()).toEqual(["mail", "orders"]);
});
