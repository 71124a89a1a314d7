import { z } from "zod";
import { scalingFields } from "../../actions/scaling.ts";
import { endpointFields } from "../../core/http.ts";
import { subjectFields } from "../../core/schemas.ts";
import type { SubjectRef } from "../../core/subject.ts";

const NAME = /^[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?$/;
const objectName = z.string().regex(NAME, "expected a Kubernetes name: lower-case letters, digits and hyphens");

export const clusterSchema = z
  .strictObject({
    environment: subjectFields.environment.describe("The one environment that runs in these namespaces"),
    namespaces: z.array(objectName).min(1).describe("Nothing outside these is read or changed"),
    context: z
      .string()
      .min(1)
      .optional()
      .describe("In the kubeconfig. With neither, the pod's service account is used"),
    kubeconfig: z.string().min(1).optional().describe("Default: KUBECONFIG, or ~/.kube/config"),
    timeout: endpointFields.timeout,
  })
  // A file's current context moves with `kubectl config use-context`, and could take staging's actions to production.
  .refine(({ kubeconfig, context }) => !kubeconfig || context, { error: "name the context too", path: ["context"] });

export type ClusterSettings = z.output<typeof clusterSchema>;

const where = {
  deployment: objectName.optional().describe("Default: the target's subject"),
  namespace: objectName.optional().describe("Default: the target's namespace, or the environment's only one"),
};

export const kubernetesActionSchema = z.discriminatedUnion("do", [
  z.strictObject({ do: z.enum(["rollback", "restart"]), ...where }),
  z.strictObject({ ...scalingFields, ...where }),
]);

export type KubernetesAction = z.output<typeof kubernetesActionSchema>;

export interface Place {
  readonly cluster: ClusterSettings;
  readonly namespace: string;
  readonly name: string;
}

/** Where an action's Deployment is: always in its target's environment. Throws, saying what to set. */
export function placeOf(action: KubernetesAction, target: SubjectRef, clusters: readonly ClusterSettings[]): Place {
  const name = action.deployment ?? target.subject;
  if (!NAME.test(name)) throw new Error(`"${name}" cannot be a Deployment's name; set \`deployment\``);
  const serving = clusters.filter(({ environment }) => environment === target.environment);
  const environment = `the environment "${target.environment}"`;
  if (serving.length === 0) throw new Error(`no entry under \`kubernetes\` has ${environment}; add one`);
  const places = serving.flatMap((cluster) => cluster.namespaces.map((namespace) => ({ cluster, namespace, name })));
  const named = places.filter(({ namespace }) => namespace === (action.namespace ?? target.namespace));
  const [place, another] = named.length > 0 || action.namespace ? named : places;
  if (place && !another) return place;
  if (named.length > 1) throw new Error(`two entries under \`kubernetes\` give ${environment} this namespace`);
  throw new Error(`set \`namespace\` to one that ${environment} has: ${places.map((one) => one.namespace).join(", ")}`);
}
