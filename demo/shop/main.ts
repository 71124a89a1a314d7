// One process of the shop. It listens first, because Nightdesk's configuration needs its address.
import { z } from "zod";
import { createFleet } from "./agents/fleet.ts";
import { createOrders } from "./orders.ts";
import { createPayments } from "./payments.ts";
import { type Command, SERVICES, type ServiceName, type Settings } from "./protocol.ts";
import { listen, routeOf } from "./router.ts";
import type { Service } from "./service.ts";
import { createStorefront } from "./storefront.ts";
import { Telemetry } from "./telemetry.ts";

const CREATE: Record<ServiceName, (settings: Settings, telemetry: Telemetry) => Service> = {
  agents: createFleet,
  orders: createOrders,
  payments: createPayments,
  storefront: createStorefront,
};

const name = z.enum(SERVICES).parse(process.argv[2]);
let service: Service | undefined;

function start(settings: Settings): Service {
  const telemetry = new Telemetry(name, settings.collector, (request) => routeOf(request) in (service?.routes ?? {}));
  return CREATE[name](settings, telemetry);
}

/** With the launcher gone, however it went, there is no one left to stop this process. */
function tell(message: object): void {
  process.send?.(message, (error: Error | null) => error && process.exit());
}

process.on("disconnect", () => process.exit());
process.on("message", (command: Command) => {
  if (command.type === "start") service = start(command.settings);
  else if (command.type === "break") service?.faults[command.fault]?.();
  else service?.clear();
  tell({});
});
tell({ url: await listen((route) => service?.routes?.[route] ?? service?.operations?.[route]) });
