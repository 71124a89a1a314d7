import { setTimeout as sleep } from "node:timers/promises";
import { SpanKind } from "@opentelemetry/api";
import { z } from "zod";
import { SECOND } from "../../src/core/time.ts";
import { adminRoutes } from "./admin.ts";
import { createCatalogue } from "./catalogue.ts";
import { Deployment } from "./deployment.ts";
import { LoadMeter, queueingDelayMs, rushAfter } from "./load.ts";
import { Pool, PoolTimeout, type Release } from "./pool.ts";
import type { Settings } from "./protocol.ts";
import { failure, ok, type Reply } from "./router.ts";
import { postJson, type Service, work } from "./service.ts";
import type { Telemetry } from "./telemetry.ts";

const DATABASE = "orders-db";
const FIRST_CAPACITY = 15;
/** How far a rush outruns capacity at the least, however far Orders was scaled before. */
const RUSH_SHORTFALL = 60;

const orderRequest = z.object({ customer: z.string(), sku: z.string(), amountCents: z.int().positive() });
const scaleRequest = z.strictObject({ capacity: z.int().min(1).max(1000) });

const newPool = (): Pool => new Pool(20, SECOND);

/** The Orders API: it stores an order, and has payments charge for it. */
export function createOrders({ urls, secret }: Settings, telemetry: Telemetry): Service {
  const load = new LoadMeter();
  const catalogue = createCatalogue();
  let capacity = FIRST_CAPACITY;
  let capacityBeforeRush = FIRST_CAPACITY;
  let pool = newPool();
  /** Connections that were never given back. Null while nothing leaks. */
  let leaked: Release[] | null = null;
  let lastOrderId = 1000;

  const deployment = new Deployment(telemetry, ["1.7.2", "1.7.3"], {
    observe: (meter) => pool.observe(meter, DATABASE),
    reset: () => {
      stopLeak();
      pool = newPool();
    },
  });

  function stopLeak(): void {
    for (const release of leaked ?? []) release();
    leaked = null;
  }

  async function insertOrder(): Promise<number> {
    const release = await pool.acquire();
    const attributes = {
      "db.system.name": "other_sql",
      "db.operation.name": "INSERT",
      "db.collection.name": "orders",
      "server.address": DATABASE,
    };
    await telemetry.inSpan("INSERT orders", { kind: SpanKind.CLIENT, attributes }, () => work(20));
    if (leaked) leaked.push(release);
    else release();
    lastOrderId += 1;
    return lastOrderId;
  }

  async function placeOrder({ customer, amountCents }: z.output<typeof orderRequest>): Promise<Reply> {
    load.record(Date.now());
    await sleep(queueingDelayMs(load.perSecond(Date.now()), capacity));
    await work(30);
    try {
      const orderId = await insertOrder();
      await postJson(`${urls.payments}/charges`, { orderId, customer, amountCents }, 5 * SECOND);
      telemetry.info(`Placed order ${orderId}`);
      return { status: 201, body: { orderId } };
    } catch (error) {
      telemetry.error("Could not place an order", error);
      return failure(error instanceof PoolTimeout ? 503 : 502, "The order was not placed.");
    }
  }

  const state = (): Reply =>
    ok({
      ...deployment.state,
      load: load.perSecond(Date.now()),
      capacity,
      ...catalogue.state(),
      pool: { size: pool.size, idle: pool.idle },
    });

  return {
    routes: { ...catalogue.routes, "POST /orders": ({ body }) => placeOrder(orderRequest.parse(body)) },
    operations: {
      "GET /health": () => (pool.idle > 0 ? ok({ status: "ok" }) : failure(503, "No database connection is free.")),
      "GET /state": state,
      ...adminRoutes(secret, {
        ...deployment.routes,
        ...catalogue.admin,
        "POST /admin/scale": ({ body }) => {
          capacity = scaleRequest.parse(body).capacity;
          return state();
        },
      }),
    },
    faults: {
      overload: () => {
        capacityBeforeRush = capacity;
        capacity = Math.min(capacity, rushAfter(load.perSecond(Date.now())) - RUSH_SHORTFALL);
      },
      "connection-leak": () => {
        leaked ??= [];
      },
    },
    clear: () => {
      stopLeak();
      capacity = Math.max(capacity, capacityBeforeRush);
    },
  };
}
