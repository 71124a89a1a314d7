import { z } from "zod";
import type { Json, JsonObject } from "../../core/json.ts";
import { toMs } from "../../core/time.ts";

// The parts of Kubernetes' objects that Nightdesk reads. The API leaves out whatever is zero or empty.

const texts = z.record(z.string(), z.string());
const time = z.string().transform(toMs);

const metadata = z.object({
  name: z.string(),
  uid: z.string(),
  resourceVersion: z.string(),
  creationTimestamp: time,
  annotations: texts.default({}),
  ownerReferences: z.array(z.object({ kind: z.string(), name: z.string(), uid: z.string() })).default([]),
});

export type Template = JsonObject & {
  readonly metadata: { readonly labels?: Record<string, string>; readonly annotations?: Record<string, string> };
  readonly spec: { readonly containers: (Record<string, Json> & { name: string; image: string })[] };
};

/** Kept as it came, since a rollback writes it back. */
const template = z.custom<Template>((given) => Array.isArray((given as Template | undefined)?.spec?.containers));

export const deploymentSchema = z.object({
  metadata,
  spec: z.object({
    replicas: z.int().default(0),
    paused: z.boolean().default(false),
    selector: z.object({ matchLabels: texts.default({}) }),
    template,
  }),
  status: z.object({ readyReplicas: z.int().default(0), updatedReplicas: z.int().default(0) }).prefault({}),
});

export const replicaSetSchema = z.object({ metadata, spec: z.object({ replicas: z.int().default(0), template }) });

export const autoscalerSchema = z.object({
  metadata,
  spec: z.object({ scaleTargetRef: z.object({ kind: z.string(), name: z.string() }) }),
});

export const eventSchema = z
  .object({
    metadata,
    involvedObject: z.object({ kind: z.string().default(""), name: z.string().default("") }),
    reason: z.string().default(""),
    message: z.string().default(""),
    count: z.int().nullish(),
    firstTimestamp: time.nullish(),
    lastTimestamp: time.nullish(),
    series: z.object({ count: z.int(), lastObservedTime: time }).nullish(),
  })
  // Older components count repeats in the event itself, and newer ones in its series.
  .transform(({ metadata, involvedObject: about, reason, message, count, firstTimestamp, lastTimestamp, series }) => {
    const first = firstTimestamp ?? metadata.creationTimestamp;
    const last = series?.lastObservedTime ?? lastTimestamp ?? first;
    return { about, reason, message, count: series?.count ?? count ?? 1, first, last };
  });

export type Deployment = z.output<typeof deploymentSchema>;
export type ReplicaSet = z.output<typeof replicaSetSchema>;
export type ClusterEvent = z.output<typeof eventSchema>;

const GROUPS = {
  deployments: "/apis/apps/v1",
  replicasets: "/apis/apps/v1",
  horizontalpodautoscalers: "/apis/autoscaling/v2",
  events: "/api/v1",
} as const;

export function pathOf(resource: keyof typeof GROUPS, namespace: string): string {
  return `${GROUPS[resource]}/namespaces/${namespace}/${resource}`;
}
