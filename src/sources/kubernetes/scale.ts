import { scaledUp } from "../../actions/scaling.ts";
import type { Operation } from "../../actions/target.ts";
import { type DeploymentHandle, factsOf, REPLACED } from "./deployment.ts";

type Values = { uid: string; from: number; replicas: number };

export function scale(handle: DeploymentHandle, limits: Parameters<typeof scaledUp>[1]): Operation<Values> {
  return {
    title: ({ from, replicas }) =>
      `Scale ${handle.name} from ${from} to ${replicas} replica${replicas === 1 ? "" : "s"}`,
    preview: ({ replicas }) => `${handle.requestLine("/scale")}\n${JSON.stringify({ spec: { replicas } })}`,
    async look() {
      const autoscaler = await handle.autoscaler();
      const deployment = await handle.read();
      const { uid, resourceVersion } = deployment.metadata;
      const count = deployment.spec.replicas;
      return {
        facts: { ...factsOf(deployment), autoscaler: autoscaler ?? null },
        plan() {
          const replicas = scaledUp(count, limits);
          return { values: { uid, from: count, replicas }, undo: { uid, from: replicas, replicas: count } };
        },
        obstacle(values) {
          if (uid !== values.uid) return REPLACED;
          if (autoscaler) return `the autoscaler ${autoscaler} sets its replicas, and would put them back`;
          return count === values.from ? undefined : `its replicas are at ${count}, not ${values.from}`;
        },
        isApplied: (values) => uid === values.uid && count === values.replicas,
        write: ({ replicas }) => handle.patch({ metadata: { resourceVersion }, spec: { replicas } }, "/scale"),
      };
    },
  };
}
