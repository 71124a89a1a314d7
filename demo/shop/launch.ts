import { randomBytes } from "node:crypto";
import { z } from "zod";
import { FAULTS } from "../faults.ts";
import type { Processes, Program, Running } from "../processes.ts";
import { adminRoutes } from "./admin.ts";
import { type Collector, type Command, SERVICES, type ServiceName, type Settings } from "./protocol.ts";
import { listen, ok, type Reply } from "./router.ts";

const breakRequest = z.strictObject({ fault: z.enum(FAULTS) });

export interface Shop {
  /** The variables that demo/nightdesk.yaml reads. */
  readonly env: Readonly<Record<"ORDERS_URL" | "PAYMENTS_URL" | "DRILLS_URL" | "SHOP_SECRET", string>>;
  /** Starts the traffic and the telemetry. */
  open(collector: Collector, guard?: Settings["guard"]): Promise<void>;
}

/** Starts a process for each service, and serves `/break` from this one. */
export async function launchShop(processes: Processes, env?: Program["env"]): Promise<Shop> {
  const secret = randomBytes(24).toString("base64url");
  const services = await Promise.all(
    SERVICES.map(async (name): Promise<[ServiceName, Running]> => {
      return [name, await processes.start({ name, file: "demo/shop/main.js", args: [name], env })];
    }),
  );
  const urls = Object.fromEntries(services.map(([name, { url }]) => [name, url])) as Settings["urls"];

  // One at a time, callees first, so that no service is called before it is ready.
  async function tellAll(command: Command): Promise<Reply> {
    for (const [, service] of services) await service.ask(command);
    return ok({});
  }

  const drills = adminRoutes(secret, {
    "POST /break": ({ body }) => tellAll({ type: "break", ...breakRequest.parse(body) }),
    "POST /clear": () => tellAll({ type: "clear" }),
  });
  const drillsUrl = await listen((route) => drills[route], processes.stopping);
  return {
    env: { ORDERS_URL: urls.orders, PAYMENTS_URL: urls.payments, DRILLS_URL: drillsUrl, SHOP_SECRET: secret },
    open: async (collector, guard) => {
      await tellAll({ type: "start", settings: { urls, collector, secret, guard } });
    },
  };
}
