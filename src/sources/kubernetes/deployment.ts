import type { Receipt } from "../../actions/target.ts";
import type { Json, JsonObject } from "../../core/json.ts";
import type { Cluster } from "./cluster.ts";
import { autoscalerSchema, type Deployment, deploymentSchema, pathOf, replicaSetSchema } from "./objects.ts";
import { historyOf, type Revision } from "./revisions.ts";

/** One Deployment, and what belongs to it. */
export class DeploymentHandle {
  readonly cluster: Cluster;
  readonly namespace: string;
  readonly name: string;
  readonly #path: string;

  constructor(cluster: Cluster, namespace: string, name: string) {
    this.cluster = cluster;
    this.namespace = namespace;
    this.name = name;
    this.#path = `${pathOf("deployments", namespace)}/${name}`;
  }

  read(): Promise<Deployment> {
    return this.cluster.ask(this.#path, deploymentSchema);
  }

  async history({ metadata, spec }: Deployment): Promise<Revision[]> {
    const labelSelector = Object.entries(spec.selector.matchLabels)
      .map((pair) => pair.join("="))
      .join(",");
    const sets = await this.cluster.list(pathOf("replicasets", this.namespace), replicaSetSchema, { labelSelector });
    return historyOf(sets.filter((set) => set.metadata.ownerReferences.some(({ uid }) => uid === metadata.uid)));
  }

  /** The name of the autoscaler that sets its replicas, if one does. */
  async autoscaler(): Promise<string | undefined> {
    const all = await this.cluster.list(pathOf("horizontalpodautoscalers", this.namespace), autoscalerSchema);
    return all.find(({ spec: { scaleTargetRef: ref } }) => ref.kind === "Deployment" && ref.name === this.name)
      ?.metadata.name;
  }

  patch(body: Json, part = ""): Promise<Receipt> {
    return this.cluster.patch(this.#path + part, body);
  }

  /** The first line of a preview. */
  requestLine(part = ""): string {
    const { context } = this.cluster.settings;
    return `PATCH ${this.#path}${part} (${context ? `context ${context}` : "this cluster"})`;
  }
}

export function factsOf({ metadata, spec, status }: Deployment): JsonObject {
  const images = Object.fromEntries(spec.template.spec.containers.map(({ name, image }) => [name, image]));
  return {
    deployment: metadata.name,
    uid: metadata.uid,
    replicas: spec.replicas,
    ...status,
    paused: spec.paused,
    images,
  };
}

export const REPLACED = "it is no longer the same Deployment";

/** Why a new template that was meant for the Deployment with this uid would not roll out. */
export function obstacleToRollout({ metadata, spec }: Deployment, uid: string): string | undefined {
  if (metadata.uid !== uid) return REPLACED;
  return spec.paused ? "its rollouts are paused" : undefined;
}
