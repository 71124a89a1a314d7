import type { Operation } from "../../actions/target.ts";
import { toInstant } from "../../core/time.ts";
import { type DeploymentHandle, factsOf, obstacleToRollout } from "./deployment.ts";
import { CHANGE_CAUSE, describeDifferences, type Revision, releaseOf, versionOf } from "./revisions.ts";

/** `from` and `to` are digests of templates, because revisions are renumbered when they come back. */
type Values = {
  uid: string;
  from: string;
  to: string;
  revision: number;
  replicaSet: string;
  version: string;
  differences: string;
};

export function rollback(handle: DeploymentHandle): Operation<Values> {
  return {
    title: ({ revision, version }) => `Roll ${handle.name} back to revision ${revision} (${version})`,
    preview: ({ replicaSet, revision, differences }) =>
      [
        handle.requestLine(),
        `Replace /spec/template with that of ReplicaSet ${replicaSet}, revision ${revision}.`,
        differences,
      ].join("\n"),
    async look() {
      const deployment = await handle.read();
      const history = await handle.history(deployment);
      const { uid, resourceVersion, annotations } = deployment.metadata;
      const running = releaseOf(deployment.spec.template);
      const wanted = ({ to, replicaSet }: Values): Revision | undefined =>
        history.find(({ release, set }) => release === to && set.metadata.name === replicaSet);
      const move = (from: Revision, to: Revision): Values => ({
        uid,
        from: from.release,
        to: to.release,
        revision: to.number,
        replicaSet: to.set.metadata.name,
        version: versionOf(to.template, from.template),
        differences: describeDifferences(from.template, to.template),
      });
      return {
        facts: {
          ...factsOf(deployment),
          revisions: history.map(({ number, set, template }) => ({
            revision: number,
            replicaSet: set.metadata.name,
            createdAt: toInstant(set.metadata.creationTimestamp),
            images: template.spec.containers.map(({ image }) => image),
          })),
        },
        plan() {
          const { current, previous } = lastRelease(history, running);
          return { values: move(current, previous), undo: move(previous, current) };
        },
        obstacle(values) {
          const obstacle = obstacleToRollout(deployment, values.uid);
          if (obstacle) return obstacle;
          if (running !== values.from) return "another rollout has happened";
          return wanted(values) ? undefined : `revision ${values.revision} is no longer kept`;
        },
        isApplied: (values) => uid === values.uid && running === values.to,
        write(values) {
          const { template, set } = wanted(values) as Revision;
          // The controller copies the Deployment's cause onto the ReplicaSet, where it would mislabel the old release.
          const { [CHANGE_CAUSE]: _, ...others } = annotations;
          const cause = set.metadata.annotations[CHANGE_CAUSE];
          return handle.patch([
            { op: "replace", path: "/metadata/resourceVersion", value: resourceVersion },
            { op: "add", path: "/metadata/annotations", value: { ...others, ...(cause && { [CHANGE_CAUSE]: cause }) } },
            { op: "replace", path: "/spec/template", value: template },
          ]);
        },
      };
    },
  };
}

/** Unlike `kubectl rollout undo`, it looks past restarts, and never returns to a release that was rolled back. */
function lastRelease(history: readonly Revision[], running: string): { current: Revision; previous: Revision } {
  const current = history.at(-1);
  if (current?.release !== running) throw new Error("its latest change has no revision yet");
  const previous = history.findLast(({ release }) => release !== running);
  if (!previous) throw new Error("it has no earlier revision");
  const debutOf = (revision: Revision): number => history.findIndex(({ release }) => release === revision.release);
  if (debutOf(previous) > debutOf(current)) {
    throw new Error(`it has been rolled back already, from revision ${previous.number}`);
  }
  return { current, previous };
}
