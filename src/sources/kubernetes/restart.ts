import type { Operation } from "../../actions/target.ts";
import { digestOf } from "../../core/digest.ts";
import type { JsonObject } from "../../core/json.ts";
import { toInstant } from "../../core/time.ts";
import { type DeploymentHandle, factsOf, obstacleToRollout } from "./deployment.ts";
import { RESTARTED_AT } from "./revisions.ts";

/** `from` is a digest of the template. The stamp is fixed with the proposal, so a second write would change nothing. */
type Values = { uid: string; from: string; stamp: string };

function patchOf({ stamp }: Values): JsonObject {
  return { spec: { template: { metadata: { annotations: { [RESTARTED_AT]: stamp } } } } };
}

export function restart(handle: DeploymentHandle): Operation<Values> {
  return {
    title: () => `Restart the pods of ${handle.name}`,
    preview: (values) => `${handle.requestLine()}\n${JSON.stringify(patchOf(values))}`,
    async look() {
      const deployment = await handle.read();
      const { uid, resourceVersion } = deployment.metadata;
      const running = digestOf(deployment.spec.template).slice(0, 16);
      const restartedAt = deployment.spec.template.metadata.annotations?.[RESTARTED_AT] ?? "";
      return {
        facts: { ...factsOf(deployment), restartedAt },
        plan: (now) => ({ values: { uid, from: running, stamp: toInstant(now) } }),
        obstacle: (values) =>
          obstacleToRollout(deployment, values.uid) ??
          (running === values.from ? undefined : "another rollout or restart has happened"),
        isApplied: (values) => uid === values.uid && restartedAt === values.stamp,
        write: (values) => handle.patch({ metadata: { resourceVersion }, ...patchOf(values) }),
      };
    },
  };
}
