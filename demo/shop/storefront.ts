import { randomInt } from "node:crypto";
import { SpanKind } from "@opentelemetry/api";
import { SECOND } from "../../src/core/time.ts";
import { rushAfter, USUAL_LOAD } from "./load.ts";
import type { Settings } from "./protocol.ts";
import { postJson, type Service } from "./service.ts";
import type { Telemetry } from "./telemetry.ts";

/** Each checkout this quick takes a little off a rush, so that it ebbs over minutes once it is being served. */
const SERVED_MS = 250;
const EBB_PER_CHECKOUT = 0.004;

/** The steady traffic: customers check out at their own pace, whether or not Orders keeps up. */
export function createStorefront({ urls }: Settings, telemetry: Telemetry): Service {
  telemetry.startInstance("4.2.0");
  let perSecond = USUAL_LOAD;
  let rush = { from: USUAL_LOAD, to: USUAL_LOAD };
  let dueAt = performance.now();

  async function checkOut(): Promise<void> {
    const order = { customer: `c-${randomInt(500)}`, sku: `sku-${randomInt(20)}`, amountCents: randomInt(1000, 8000) };
    const startedAt = performance.now();
    try {
      await postJson(`${urls.orders}/orders`, order, 10 * SECOND);
      if (performance.now() - startedAt < SERVED_MS) perSecond = Math.max(USUAL_LOAD, perSecond - EBB_PER_CHECKOUT);
    } catch (error) {
      telemetry.error("Checkout failed", error);
    }
  }

  function nextCustomer(): void {
    // A late timer is made up for, but not a long stall, such as a laptop's sleep.
    dueAt = Math.max(dueAt, performance.now() - SECOND / 2) + ((0.5 + Math.random()) * SECOND) / perSecond;
    setTimeout(nextCustomer, Math.max(0, dueAt - performance.now()));
    void telemetry.inSpan("checkout", { kind: SpanKind.CONSUMER, root: true }, checkOut);
  }
  nextCustomer();

  return {
    faults: {
      overload: () => {
        rush = { from: perSecond, to: rushAfter(perSecond) };
        perSecond = rush.to;
      },
    },
    clear: () => {
      // A rush that is being served is no fault, and ending it at once would be one: a collapse of traffic.
      const ebbing = perSecond < rush.to - 1;
      if (!ebbing) perSecond = rush.from;
    },
  };
}
