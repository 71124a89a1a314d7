import { isDeepStrictEqual } from "node:util";
import { digestOf } from "../../core/digest.ts";
import type { Json, JsonObject } from "../../core/json.ts";
import type { ReplicaSet, Template } from "./objects.ts";

export const RESTARTED_AT = "kubectl.kubernetes.io/restartedAt";
export const CHANGE_CAUSE = "kubernetes.io/change-cause";
const REVISION = "deployment.kubernetes.io/revision";
const MOST_NAMED = 6;

/** One step in a Deployment's history. A template that comes back keeps its ReplicaSet, under a new number. */
export interface Revision {
  readonly number: number;
  readonly set: ReplicaSet;
  readonly template: Template;
  /** Equal for revisions that differ only by a restart. */
  readonly release: string;
}

/** Of one Deployment's ReplicaSets, oldest first. */
export function historyOf(sets: readonly ReplicaSet[]): Revision[] {
  return sets
    .flatMap((set) => {
      const { [REVISION]: latest = "", [`${REVISION}-history`]: earlier = "" } = set.metadata.annotations;
      const { "pod-template-hash": _, ...labels } = set.spec.template.metadata.labels ?? {};
      const template = { ...set.spec.template, metadata: { ...set.spec.template.metadata, labels } };
      const numbers = [...earlier.split(","), latest].map(Number).filter((number) => number > 0);
      const release = releaseOf(template);
      return numbers.map((number) => ({ number, set, template, release }));
    })
    .sort((a, b) => a.number - b.number);
}

function withoutRestart(template: Template): JsonObject {
  const { labels = {}, annotations: { [RESTARTED_AT]: _, ...annotations } = {} } = template.metadata;
  return { labels, annotations, spec: template.spec };
}

export function releaseOf(template: Template): string {
  return digestOf(withoutRestart(template)).slice(0, 16);
}

/** The tag of the first image that differs from the other template's, or else of the first image. */
export function versionOf({ spec: { containers } }: Template, other?: Template): string {
  const differs = ({ name, image }: (typeof containers)[number]): boolean =>
    other?.spec.containers.some((one) => one.name === name && one.image !== image) ?? false;
  const { image = "" } = containers.find(differs) ?? containers[0] ?? {};
  const [named = "", digest] = image.split("@");
  return /:([^:/]+)$/.exec(named)?.[1] ?? digest?.slice(0, "sha256:".length + 12) ?? "latest";
}

/** Images with their values. Other settings are only named, as they may be secret. */
export function describeDifferences(from: Template, to: Template): string {
  const all = differences(withoutRestart(from), withoutRestart(to), "");
  const images = all.filter(({ path }) => /ontainers\.[^.]+\.image$/.test(path));
  const others = all.filter((one) => !images.includes(one)).map(({ path }) => path);
  const more = others.length > MOST_NAMED ? [`${others.length - MOST_NAMED} more`] : [];
  return [
    ...images.map(({ path, before, after }) => `${path}: ${before} → ${after}`),
    ...(others.length > 0 ? [`changes ${[...others.slice(0, MOST_NAMED), ...more].join(", ")}`] : []),
  ].join("; ");
}

function differences(
  before: Json | undefined,
  after: Json | undefined,
  path: string,
): { path: string; before?: Json; after?: Json }[] {
  if (isDeepStrictEqual(before, after)) return [];
  const [left, right] = [fieldsOf(before), fieldsOf(after)];
  const keys = left && right ? [...new Set([...Object.keys(left), ...Object.keys(right)])] : [];
  const inner = keys.flatMap((key) => differences(left?.[key], right?.[key], `${path}.${key}`));
  return inner.length > 0 ? inner : [{ path: path.replace(/^\.(spec\.)?/, ""), before, after }];
}

/** Lists of containers, variables and volumes go by their items' names. */
function fieldsOf(value: Json | undefined): JsonObject | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  if (!Array.isArray(value)) return value as JsonObject;
  const entries = value.map((item) => [fieldsOf(item)?.name, item]);
  return entries.every(([name]) => typeof name === "string") ? Object.fromEntries(entries) : undefined;
}
