import { z } from "zod";
import { adminRoutes } from "./admin.ts";
import { Deployment } from "./deployment.ts";
import type { Settings } from "./protocol.ts";
import { failure, ok, type Reply } from "./router.ts";
import { type Service, work } from "./service.ts";
import type { Telemetry } from "./telemetry.ts";

const chargeRequest = z.object({ orderId: z.int(), customer: z.string(), amountCents: z.int().positive() });
const refundRequest = z.object({ order: z.string(), account: z.string(), amount: z.number().positive() });

const STALL_MS = 1500;

/** The service behind Orders that takes the money. */
export function createPayments({ secret }: Settings, telemetry: Telemetry): Service {
  let stallMs = 0;
  const unstall = (): void => {
    stallMs = 0;
  };
  const deployment = new Deployment(telemetry, ["2.3.1", "2.4.0"], { reset: unstall });
  const refunded = new Set<string>();
  const brokenVersions = new Set<string>();
  const isBroken = (): boolean => brokenVersions.has(deployment.state.version);

  async function charge({ orderId, amountCents }: z.output<typeof chargeRequest>): Promise<Reply> {
    await work(50 + stallMs);
    // Like most bad releases, it spares some requests.
    if (isBroken() && orderId % 4 !== 0) {
      telemetry.error("Charge failed", new TypeError("Cannot read properties of undefined (reading 'currency')"));
      return failure(500, "The charge failed.");
    }
    telemetry.info(`Charged ${amountCents} cents for order ${orderId}`);
    return { status: 201, body: { orderId, amountCents } };
  }

  /** An order is refunded once, however often it is asked for, and nothing takes a refund back. */
  async function refund({ order, amount }: z.output<typeof refundRequest>): Promise<Reply> {
    await work(50 + stallMs);
    if (!refunded.has(order)) telemetry.info(`Refunded ${amount} dollars for ${order}`);
    refunded.add(order);
    return { status: 201, body: { order, amount } };
  }

  return {
    routes: {
      "POST /charges": ({ body }) => charge(chargeRequest.parse(body)),
      "POST /refunds": ({ body }) => refund(refundRequest.parse(body)),
    },
    operations: {
      "GET /health": () => ok({ status: "ok" }),
      "GET /state": () => ok(deployment.state),
      ...adminRoutes(secret, deployment.routes),
    },
    faults: {
      "slow-payments": () => {
        stallMs = STALL_MS;
      },
      "bad-release": () => {
        if (isBroken()) return;
        const version = `2.${5 + brokenVersions.size}.0`;
        brokenVersions.add(version);
        deployment.deploy(version);
      },
    },
    clear: () => {
      unstall();
      if (isBroken()) deployment.deploy(deployment.state.previousVersion);
    },
  };
}
