import { entryOf } from "../core/maps.ts";
import { memoise } from "../core/memoise.ts";
import type { MetricSeries } from "./source.ts";

export type Resource = "cpu" | "memory" | "disk" | "network" | "pool" | "queue" | "restarts";

/** "latency" is of requests that the subject served, and "call-latency" of those that it made. */
export type Symptom = "latency" | "call-latency" | "errors" | "success" | "traffic";

export type MetricRole = (
  | { readonly kind: "resource"; readonly aspect: Resource }
  /** A resource of the machine, which other subjects share. */
  | { readonly kind: "host"; readonly aspect: Resource }
  | { readonly kind: "symptom"; readonly aspect: Symptom }
  | { readonly kind: "unknown"; readonly aspect: "unknown" }
) & {
  readonly bad: "up" | "down" | "either";
  /** The value that means "all of it", for a share of a whole. */
  readonly ceiling?: number;
  /** For the network: whether it counts what was dropped or sent again, rather than what was carried. */
  readonly lossy?: boolean;
  /** For a histogram of served requests' durations: which requests its count is of. */
  readonly counts?: "requests" | "failures";
};

export type MetricIdentity = Pick<MetricSeries, "name" | "unit" | "kind" | "detail">;

/** Matches any of the alternatives as whole words. */
function anyOf(alternatives: string): RegExp {
  return new RegExp(`\\b(?:${alternatives})\\b`);
}

/** The first match wins, so "connection pool queue" is a pool and "disk queue" a disk. */
const RESOURCES: readonly (readonly [Resource, RegExp])[] = [
  ["restarts", anyOf("restarts?|restarted|oom\\w*|crash\\w*|evict\\w*")],
  ["cpu", anyOf("v?cpus?|cpu\\w+|processor|cfs|load ?(?:avg|average|1|5|15)|event ?loop")],
  ["memory", anyOf("mem|memory|mem(?:stats|used|usage)|heap|rss|ram|swap|working set|gc|garbage|page faults?")],
  ["disk", anyOf("disk\\w*|fs|filesystem|blkio|^io|iops|iowait|volume|storage|inodes?|ebs")],
  [
    "pool",
    anyOf("pools?|conns?|connections?|socks?|sockets?|threads?|goroutines?|fds?|descriptors?|handles?|hikari\\w*"),
  ],
  ["queue", anyOf("queued?|queues|backlog|lag|pending")],
  [
    "network",
    anyOf(
      "net|net(?:io|in|out|rx|tx)|network|tcp|udp|packets?|rx|tx|(?:receive|transmit)\\w* bytes|bandwidth|retrans\\w*",
    ),
  ],
];

const LOSS = anyOf("drop\\w*|retrans\\w*|loss|lost|errs?|errors?");
const HOST = anyOf("node|host|machine|^system");
const CALLS = anyOf("client|outbound|outgoing|egress|upstream|downstream|dependency|external");
const LATENCY = anyOf(
  "lat(?:ency)?\\d*|latencies|duration|(?:response|resp|processing|service) time|rtt?|elapsed|delay",
);
const PERCENTILE = anyOf("p ?(?:50|75|90|95|99|999)");
const ERRORS = anyOf(
  "errs?|errors?|fail|fails|failed|failures?|faults?|exceptions?|timeouts?|5 ?xx|rejected|throttles",
);
const SUCCESS = anyOf("succ|success\\w*|availability|uptime ratio|^up$|healthy|ready|apdex");
const TRAFFIC = anyOf("requests?|reqs?|calls?|[rqt]ps|throughput|workload|load|traffic|invocations?|hits|ops");
const SPARE = anyOf("free|freeable|idle|avail|available|remaining|headroom|balance");
const SHARE = anyOf("utili[sz]ation|ratio|fraction|saturation|availability");
const PERCENT = anyOf("percent\\w*|pct");
/** What is configured or merely counts up says nothing about health. */
const SETTING = anyOf("limits?|quota|capacity|spec|allocatable|info|uptime|start time|(?:cpu|memory) requests?");
const POOL_SETTING = anyOf("max|min|maximum|minimum");
const PAYLOAD = anyOf("(?:body|request|response|message) (?:size|bytes)|(?:size|bytes) p ?\\d+");
const FAILED_LABEL = /(?:^|,)(?:error\.type=[^,]|[\w.]*(?:status|code)=(?:5\d\d|5xx|\w*error|fail\w*)(?:,|$))/i;
const SPARE_LABEL = /(?:^|,)[\w.]*(?:state|mode)=(?:idle|free|available)(?:,|$)/i;
const TIME_UNIT = /^(?:[nuµm]?s|(?:nano|micro|milli)?seconds?)$/i;

/** "PodCPUUsage(%)" and "pod_cpu_usage" both become "pod cpu usage". */
function wordsOf(name: string): string {
  return name
    .replace(/([a-z\d])([A-Z])/g, "$1 $2")
    .replace(/([A-Z])([A-Z][a-z])/g, "$1 $2")
    .toLowerCase()
    .replace(/[^a-z\d]+/g, " ")
    .trim();
}

/** The declared unit, or else the one that ends the name. An annotation such as "{connection}" is no unit. */
export function unitOf({ name, unit }: Pick<MetricIdentity, "name" | "unit">): string {
  if (unit) return unit.replace(/\{.*\}/, "");
  const [, bracketed, suffix] = /[([]([^()[\]]+)[)\]]\s*$|[._-](seconds|milliseconds|ms|bytes)$/i.exec(name) ?? [];
  return bracketed ?? suffix ?? "";
}

const CACHED = { names: 100_000, unitsOfEach: 8 };
/** By name and then by unit. Every series is asked about in every bucket, and reading a name is slow. */
const knownRoles = memoise(() => memoise(() => new Map<string, MetricRole>(), CACHED.unitsOfEach), CACHED.names);

/** What a metric says about its subject, going by its name, unit and labels alone. */
export function metricRole({ name, unit, kind, detail }: MetricIdentity): MetricRole {
  const [isFailed, isSpare] = [FAILED_LABEL.test(detail), SPARE_LABEL.test(detail)];
  const key = `${+isFailed}${+isSpare}${kind}`;
  return entryOf(knownRoles(name)(unit), key, () => roleOf({ name, unit, kind, isFailed, isSpare }));
}

/** A metric, with all that its labels say of its role. */
interface Labelled extends Omit<MetricIdentity, "detail"> {
  readonly isFailed: boolean;
  readonly isSpare: boolean;
}

function roleOf(metric: Labelled): MetricRole {
  const words = wordsOf(metric.name);
  const unit = unitOf(metric);
  const ceiling = ceilingOf(words, unit);
  const resource = RESOURCES.find(([, vocabulary]) => vocabulary.test(words))?.[0];
  const isSetting = SETTING.test(words) || (resource === "pool" && POOL_SETTING.test(words));
  if ((isSetting && ceiling === undefined && metric.kind === "level") || PAYLOAD.test(words)) return UNKNOWN;
  if (resource) {
    const spare = SPARE.test(words) || metric.isSpare;
    const kind = HOST.test(words) ? "host" : "resource";
    const lossy = resource === "network" && LOSS.test(words);
    return { kind, aspect: resource, bad: spare ? "down" : "up", ceiling, ...(lossy && { lossy }) };
  }
  const symptom = symptomOf(words, unit, metric);
  if (!symptom) return UNKNOWN;
  const bad = symptom === "success" ? "down" : symptom === "traffic" ? "either" : "up";
  const role = { kind: "symptom", aspect: symptom, bad, ceiling } as const;
  if (symptom !== "latency" || metric.kind !== "histogram") return role;
  return { ...role, counts: metric.isFailed ? "failures" : "requests" };
}

const UNKNOWN: MetricRole = { kind: "unknown", aspect: "unknown", bad: "either" };

function ceilingOf(words: string, unit: string): number | undefined {
  if (unit === "%" || PERCENT.test(words) || PERCENT.test(unit.toLowerCase())) return 100;
  return SHARE.test(words) && (unit === "1" || unit === "") ? 1 : undefined;
}

function symptomOf(words: string, unit: string, { kind, isFailed }: Labelled): Symptom | undefined {
  if (ERRORS.test(words)) return "errors";
  if (SUCCESS.test(words)) return "success";
  const isTime = LATENCY.test(words) || PERCENTILE.test(words) || (TIME_UNIT.test(unit) && kind === "histogram");
  // A counter named after a duration is a histogram's running count or sum, and not a time.
  if (isTime && kind !== "counter") return CALLS.test(words) ? "call-latency" : "latency";
  if (!TRAFFIC.test(words) && !(isTime && words.endsWith(" count"))) return undefined;
  return isFailed ? "errors" : "traffic";
}

const MS_PER_UNIT = new Map(
  Object.entries({
    s: 1000,
    seconds: 1000,
    ms: 1,
    milliseconds: 1,
    us: 1e-3,
    µs: 1e-3,
    microseconds: 1e-3,
    ns: 1e-6,
    nanoseconds: 1e-6,
  }),
);

/** Undefined unless the metric names a unit of time. */
export function msPerUnit(metric: Parameters<typeof unitOf>[0]): number | undefined {
  return MS_PER_UNIT.get(unitOf(metric).toLowerCase());
}
