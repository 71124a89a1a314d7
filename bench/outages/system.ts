import type { Random } from "./random.ts";

export interface Service {
  readonly name: string;
  /** Databases and outside APIs send no telemetry: only their callers' spans show them. */
  readonly kind: "http" | "grpc" | "database" | "api";
  /** The front end whose requests reach it. Undefined when every front end's may. */
  readonly domain: number | undefined;
  readonly layer: number;
  readonly instances: number;
  readonly errorRate: number;
  /** The first is its main one. */
  readonly operations: [Operation, ...Operation[]];
}

export interface Operation {
  readonly name: string;
  readonly medianMs: number;
  readonly sigma: number;
  /** Steps run in order, and the calls of one step run in parallel. */
  readonly steps: Call[][];
}

export interface Endpoint {
  readonly service: Service;
  readonly operation: Operation;
}

export interface Call extends Endpoint {
  readonly probability: number;
  /** A caller fails with a required call, carries on after a tolerated one, and does not wait for a queued one. */
  readonly mode: "required" | "tolerated" | "queued";
}

/** Where users' requests come in. */
export interface Entry extends Endpoint {
  readonly perSecond: number;
  readonly officeHoursOnly: boolean;
}

export interface System {
  readonly services: readonly Service[];
  readonly entries: readonly Entry[];
}

export const LAYERS = 5;
const MAIN_DATABASE_CALLERS = 40;
const NOUNS = `account address auction basket billing booking catalog claim coupon courier credit delivery device fraud
  gift invoice ledger listing loyalty media message offer order parcel payout price profile quote rating receipt refund
  report review route search session stock tax ticket wallet`.split(/\s+/);
const ROLES = ["api", "svc", "engine", "manager", "worker"];
const FRONT_ENDS = ["storefront", "mobile-gateway", "partner-portal", "kiosk"];

export function isInstrumented(service: Service): boolean {
  return service.kind === "http" || service.kind === "grpc";
}

/** `size` instrumented services in layers, with their databases and outside APIs on top of that number. */
export function buildSystem(random: Random, size: number): System {
  const unused = NOUNS.flatMap((noun) => ROLES.map((role) => `${noun}-${role}`));
  const freshName = (): string => unused.splice(random.integer(0, unused.length - 1), 1).join();
  const fronts = FRONT_ENDS.slice(0, 2 + Math.floor(size / 80)).map((name, domain) =>
    newService(random, name, "http", domain, 0),
  );
  const shared = Array.from({ length: 1 + Math.floor(size / 25) }, () =>
    newService(random, freshName(), "grpc", undefined, LAYERS - 1),
  );
  const entries: Entry[] = [];
  const inner: Service[] = [];
  const backOffice = newService(random, "back-office", "http", undefined, 0);

  for (let index = 0; index < size - fronts.length - shared.length - 1; index++) {
    const domain = index % fronts.length;
    const parents = inner.filter((other) => other.domain === domain && other.layer < LAYERS - 2);
    const parent = parents.length > 0 && random.chance(0.78) ? random.pick(parents) : undefined;
    const service = newService(random, freshName(), random.pick(["http", "grpc"]), domain, (parent?.layer ?? 0) + 1);
    if (parent) {
      link(random, parent.operations[0], mainOf(service), random.chance(0.12) ? "queued" : undefined);
    } else {
      const front = random.pick(fronts.filter((candidate) => candidate.domain === domain));
      const page = addOperation(random, front, service.name);
      link(random, page.operation, mainOf(service), "required", 1);
      entries.push({ ...page, perSecond: 1.5 * random.spread(0.5), officeHoursOnly: false });
    }
    addSecondCaller(random, service, inner);
    inner.push(service);
  }

  for (const service of shared) {
    for (const caller of [backOffice, ...Array.from({ length: 3 }, () => random.pick(inner))]) {
      link(random, caller.operations[0], mainOf(service));
    }
  }
  entries.push({ ...mainOf(backOffice), perSecond: 0.3, officeHoursOnly: true });
  for (const front of fronts) {
    const longPoll = { name: "GET /events/poll", medianMs: 15_000, sigma: 0.5, steps: [] };
    front.operations.push(longPoll);
    entries.push(
      { ...mainOf(front), perSecond: 0.5, officeHoursOnly: false },
      { service: front, operation: longPoll, perSecond: 0.05, officeHoursOnly: false },
    );
  }
  const outside = addOutsideDependencies(random, [...inner, ...shared]);
  return { services: [...fronts, backOffice, ...inner, ...shared, ...outside], entries };
}

/** A second operation with a caller of its own. Some are sparse and slow, like an export. */
function addSecondCaller(random: Random, service: Service, others: readonly Service[]): void {
  const callers = others.filter((other) => other.domain === service.domain && other.layer < service.layer);
  if (callers.length === 0 || random.chance(0.55)) return;
  const sparse = random.chance(0.4);
  const second = addOperation(random, service, sparse ? "export" : "summary", sparse ? 15 : 1);
  link(random, random.pick(callers).operations[0], second, undefined, sparse ? 0.01 : undefined);
}

function addOutsideDependencies(random: Random, callers: readonly Service[]): Service[] {
  const mainDatabase = newService(random, "main-db", "database", undefined, LAYERS);
  const outside = [mainDatabase];
  const sharing = callers.length >= MAIN_DATABASE_CALLERS ? MAIN_DATABASE_CALLERS : Math.ceil(callers.length / 3);
  for (const [index, caller] of callers.entries()) {
    if (index < sharing) link(random, caller.operations[0], mainOf(mainDatabase), "required", 1);
    if (index > 0 && random.chance(0.75)) continue;
    const own =
      index === 0 || random.chance(0.7)
        ? newService(random, `${caller.name}-db`, "database", caller.domain, LAYERS)
        : newService(random, `${caller.name}.vendor.example`, "api", caller.domain, LAYERS);
    for (const operation of caller.operations) link(random, operation, mainOf(own), "required", 1);
    outside.push(own);
  }
  return outside;
}

function newService(
  random: Random,
  name: string,
  kind: Service["kind"],
  domain: number | undefined,
  layer: number,
): Service {
  const errorRate = random.chance(0.4) ? 0.002 * random.spread(0.8) : 0.0001;
  const operations: Service["operations"] = [newOperation(random, kind, random.pick(NOUNS), 1)];
  return { name, kind, domain, layer, instances: random.pick([1, 1, 2, 3]), errorRate, operations };
}

function newOperation(random: Random, kind: Service["kind"], topic: string, weight: number): Operation {
  const { name, medianMs } = {
    http: { name: `GET /${topic}/{id}`, medianMs: 10 },
    grpc: { name: `shop.v1.Records/Get_${topic}`, medianMs: 6 },
    database: { name: `SELECT ${topic}`, medianMs: 3 },
    api: { name: "GET", medianMs: 80 },
  }[kind];
  return { name, medianMs: medianMs * weight * random.spread(0.6), sigma: random.between(0.25, 0.7), steps: [] };
}

function addOperation(random: Random, service: Service, topic: string, weight = 1): Endpoint {
  const operation = newOperation(random, service.kind, topic, weight);
  service.operations.push(operation);
  return { service, operation };
}

function link(
  random: Random,
  caller: Operation,
  callee: Endpoint,
  mode: Call["mode"] = random.chance(0.15) ? "tolerated" : "required",
  probability = random.chance(0.25) ? random.between(0.3, 0.8) : 1,
): void {
  const call = { ...callee, mode, probability };
  const lastStep = caller.steps.at(-1);
  if (lastStep && random.chance(0.35)) lastStep.push(call);
  else caller.steps.push([call]);
}

export function mainOf(service: Service): Endpoint {
  return { service, operation: service.operations[0] };
}

export function callsOf(service: Service): Call[] {
  return service.operations.flatMap((operation) => operation.steps.flat());
}

export function edgesOf(system: System): [string, string][] {
  return system.services.flatMap((service) =>
    [...new Set(callsOf(service).map((call) => call.service.name))].map((callee): [string, string] => [
      service.name,
      callee,
    ]),
  );
}

/** Requests per second that reach each service on an average healthy day. */
export function usualRates(system: System): Map<Service, number> {
  const rates = new Map<Service, number>();
  const visit = ({ service, operation }: Endpoint, perSecond: number): void => {
    rates.set(service, (rates.get(service) ?? 0) + perSecond);
    for (const call of operation.steps.flat()) visit(call, perSecond * call.probability);
  };
  for (const entry of system.entries) visit(entry, entry.perSecond);
  return rates;
}
