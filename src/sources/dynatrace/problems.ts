import type { Alert } from "../../alerts/alert.ts";
import { clip } from "../../core/clip.ts";
import type { JsonObject } from "../../core/json.ts";
import { type Clock, DAY, HOUR, type Window } from "../../core/time.ts";
import type { Severity, SignalKind } from "../../detect/signal.ts";
import { SELF } from "../../observe/records.ts";
import { textOf } from "../../telemetry/otlp/values.ts";
import type { Labels } from "../naming.ts";
import { fetchFrom, pipe } from "./dql.ts";
import type { DqlPort } from "./port.ts";
import { textsOf, timeOf } from "./records.ts";
import type { DynatraceSettings } from "./settings.ts";

export const VENDOR = "Dynatrace";
/** Every event that Nightdesk posts has this property, and a title that begins with its name. */
export const OWN_EVENT = { property: "nightdesk.key", prefix: "Nightdesk: " };

/** By Grail's category, or the classic notification's severity level. The set is open. */
const CATEGORIES: readonly (readonly [RegExp, SignalKind, Severity])[] = [
  [/AVAILABILITY/i, "silence", "critical"],
  [/ERROR/i, "errors", "high"],
  [/SLOWDOWN|PERFORMANCE/i, "latency", "high"],
  [/RESOURCE/i, "resource", "low"],
  [/INFO|MONITORING_UNAVAILABLE/i, "behaviour", "low"],
];
const LABELS = {
  service: "service.name",
  environment: "deployment.environment.name",
  service_namespace: "service.namespace",
  namespace: "k8s.namespace.name",
};
const COLUMNS = [
  "event.id, display_id, event.name, event.status, event.category, event.start, event.end, entity_tags",
  "affected_entity_ids, smartscape.affected_entity.ids, affected_entity_names, root_cause_entity_name, k8s.workload.name",
  "dt.davis.is_duplicate, dt.davis.mute.status, maintenance.is_under_maintenance",
  OWN_EVENT.property,
  ...Object.values(LABELS),
];
/** Dynatrace writes an active problem again at least this often. */
const REFRESH = 6 * HOUR;
const LONGEST_TITLE = 255;

export function problemsStatement(window: Window, settings: DynatraceSettings, condition?: string): string {
  return pipe(
    fetchFrom("dt.davis.problems", window, settings),
    condition && `filter ${condition}`,
    `fields ${COLUMNS.join(", ")}`,
    "sort event.status asc, event.start desc",
  );
}

/** Tags read `[context]key:value`, and the context is optional. */
function labelsOf(record: JsonObject): Labels {
  const tags = textsOf(record.entity_tags).map((tag) => /^\s*(?:\[[^\]]*\])?([^:]+):(.*)$/.exec(tag)?.slice(1) ?? []);
  const fields = Object.entries(LABELS).map(([label, name]) => [label, textsOf(record[name])[0]]);
  return Object.fromEntries([...tags, ...fields].filter(([, value]) => value));
}

/** A diagnosis works down from the service that suffers, so that is a better start than Davis's own root cause. */
function entityOf(record: JsonObject): string | undefined {
  const names = textsOf(record.affected_entity_names);
  const ids = textsOf(record.affected_entity_ids ?? record["smartscape.affected_entity.ids"]);
  const service = names[ids.findIndex((id) => id.startsWith("SERVICE-"))];
  return service ?? [record["k8s.workload.name"], record.root_cause_entity_name, names].flatMap(textsOf)[0];
}

/** From a record of `dt.davis.problems`. Empty for a problem that is about Nightdesk's own events or telemetry. */
export function alertsOf(record: JsonObject, url: string | undefined): Alert[] {
  const name = clip(textOf(record["event.name"]).trim(), LONGEST_TITLE) || "a problem";
  const labels = labelsOf(record);
  const entity = labels.service ?? entityOf(record);
  if (record[OWN_EVENT.property] || name.startsWith(OWN_EVENT.prefix) || entity === SELF.subject) return [];
  const [, kind = "behaviour", severity = "high"] =
    CATEGORIES.find(([words]) => words.test(textOf(record["event.category"]))) ?? [];
  const isMoot =
    record["dt.davis.is_duplicate"] === true ||
    record["maintenance.is_under_maintenance"] === true ||
    record["dt.davis.mute.status"] === "MUTED";
  const status =
    isMoot || /^(closed|resolved|merged)$/i.test(textOf(record["event.status"]).trim()) ? "resolved" : "firing";
  const id = textOf(record["event.id"]);
  const startsAt = Math.floor(timeOf(record["event.start"])) || undefined;
  const summary = textOf(record.display_id) || undefined;
  return [{ vendor: VENDOR, id, status, name, summary, severity, kind, startsAt, labels, entity, url }];
}

function linkTo({ url }: DynatraceSettings, record: JsonObject): string {
  return `${url}/ui/apps/dynatrace.davis.problems/problem/${encodeURIComponent(textOf(record["event.id"]))}`;
}

export class Problems {
  readonly #port: DqlPort;
  readonly #settings: DynatraceSettings;
  readonly #clock: Clock;
  #polledAt = 0;

  constructor(port: DqlPort, settings: DynatraceSettings, clock: Clock) {
    this.#port = port;
    this.#settings = settings;
    this.#clock = clock;
  }

  /** Active problems and those that closed lately. It asks once each `every`, and is empty in between. */
  async poll(): Promise<Alert[]> {
    const now = this.#clock();
    if (now - this.#polledAt < this.#settings.every) return [];
    // After a restart or an outage, a problem may have closed at any time since the last poll.
    const from = Math.max(now - DAY, Math.min(this.#polledAt, now - REFRESH) - this.#settings.lag);
    const { records, truncated } = await this.#port.run(problemsStatement({ from, to: now + 1 }, this.#settings));
    this.#polledAt = now;
    if (truncated && records.length === 0) throw new Error("Dynatrace stopped before it had read any problem.");
    return records.flatMap((record) => alertsOf(record, linkTo(this.#settings, record)));
  }
}
