import { z } from "zod";
import type { Check } from "../../connections/connection.ts";
import { messageOf } from "../../core/errors.ts";
import type { Cluster } from "./cluster.ts";
import type { DeploymentHandle } from "./deployment.ts";
import type { KubernetesAction } from "./settings.ts";

type Right = readonly [verb: string, group: string, resource: string];

const LIST_SETS: Right = ["list", "apps", "replicasets"];
const GET: Right = ["get", "apps", "deployments"];
const PATCH: Right = ["patch", "apps", "deployments"];
const TO_READ_CHANGES: readonly Right[] = [LIST_SETS, ["list", "", "events"]];
const TO_DO: Readonly<Record<KubernetesAction["do"], readonly Right[]>> = {
  rollback: [GET, PATCH, LIST_SETS],
  restart: [GET, PATCH],
  scale: [GET, ["patch", "apps", "deployments/scale"], ["list", "autoscaling", "horizontalpodautoscalers"]],
};

export interface Use {
  readonly action: string;
  readonly does: KubernetesAction["do"];
  readonly handle: DeploymentHandle;
}

const REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
const review = z.object({ status: z.object({ allowed: z.boolean() }) });

/** Asks the API server what this credential may do, so that no write has to be tried. */
export async function checkAccess(cluster: Cluster, uses: readonly Use[]): Promise<Check[]> {
  async function lacking(rights: readonly Right[], namespace: string, deployment = ""): Promise<string | undefined> {
    const missing: string[] = [];
    for (const [verb, group, whole] of rights) {
      const [resource = "", subresource = ""] = whole.split("/");
      const name = verb === "list" ? "" : deployment;
      const spec = { resourceAttributes: { namespace, verb, group, resource, subresource, name } };
      const { status } = await cluster.ask(REVIEWS, review, { spec });
      if (!status.allowed) missing.push(`"${verb}" on ${whole}${group && ` (group ${group})`}`);
    }
    return missing.length > 0 ? `add ${missing.join(" and ")} to Nightdesk's Role in ${namespace}.` : undefined;
  }

  const checks: Check[] = [];
  for (const namespace of cluster.settings.namespaces) {
    const mend = await lacking(TO_READ_CHANGES, namespace);
    const text = `read rollouts and events in ${namespace}`;
    checks.push(
      mend ? { outcome: "failed", text: `Cannot ${text}: ${mend}` } : { outcome: "ok", text: `May ${text}.` },
    );
  }
  for (const { action, does, handle } of uses) {
    const { namespace, name } = handle;
    const mend = (await lacking(TO_DO[does], namespace, name)) ?? (await handle.read().then(() => "", messageOf));
    checks.push(
      mend
        ? { outcome: "failed", text: `${action} cannot run: ${mend}` }
        : { outcome: "ok", text: `${action} found ${namespace}/${name}, and may change it.` },
    );
  }
  return checks;
}
