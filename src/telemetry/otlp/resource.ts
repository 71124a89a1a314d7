import { clip } from "../../core/clip.ts";
import { digestOf } from "../../core/digest.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Resource } from "../records.ts";
import { LIMITS } from "./limits.ts";
import { textOf } from "./values.ts";

/** A Collector's own receivers set no `service.name` on what they scrape, but do say whose it is. */
const SUBJECT_KEYS = [
  "service.name",
  "k8s.deployment.name",
  "k8s.statefulset.name",
  "k8s.daemonset.name",
  "k8s.cronjob.name",
  "k8s.container.name",
  "faas.name",
  "container.name",
  "host.name",
];

/** A resource as it was sent. */
export interface Origin {
  readonly resource: Resource;
  /** The same for equal resources. */
  readonly key: string;
  /** Of all its attributes, also those that are not kept. */
  digest(): string;
}

export function originOf(attributes: JsonObject): Origin {
  const resource = toResource(attributes);
  let digest: string | undefined;
  return { resource, key: JSON.stringify(resource), digest: () => (digest ??= digestOf(attributes)) };
}

function toResource(attributes: JsonObject): Resource {
  const first = (...keys: string[]): string =>
    clip(keys.map((key) => textOf(attributes[key]).trim()).find(Boolean) ?? "", LIMITS.name);
  return {
    subject: first(...SUBJECT_KEYS) || "unknown_service",
    environment: first("deployment.environment.name", "deployment.environment"),
    namespace: first("service.namespace"),
    version: first("service.version"),
    instance:
      first("service.instance.id", "k8s.pod.name", "k8s.pod.uid") ||
      [first("host.name", "host.id", "container.id"), first("process.pid")].filter(Boolean).join(":"),
  };
}
