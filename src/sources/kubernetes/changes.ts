import { entryOf } from "../../core/maps.ts";
import type { Window } from "../../core/time.ts";
import type { Change } from "../source.ts";
import type { Cluster } from "./cluster.ts";
import { type ClusterEvent, eventSchema, pathOf, type ReplicaSet, replicaSetSchema } from "./objects.ts";
import { describeDifferences, historyOf, type Revision, versionOf } from "./revisions.ts";

/** A change to a Deployment, before it is known which subject that is. */
export type DeploymentChange = Pick<Change, "kind" | "time" | "version" | "previousVersion" | "description"> & {
  readonly deployment: string;
};

const MESSAGE_CHARACTERS = 300;
/** Kubernetes cuts a pod's name to this many characters before it adds five random ones. */
const POD_STEM = 58;

/** The rollouts and warning events of one namespace. */
export async function readChanges(cluster: Cluster, namespace: string, window: Window): Promise<DeploymentChange[]> {
  const events = (fieldSelector: string): Promise<ClusterEvent[]> =>
    cluster.list(pathOf("events", namespace), eventSchema, { fieldSelector });
  const [sets, warnings, scalings] = await Promise.all([
    cluster.list(pathOf("replicasets", namespace), replicaSetSchema),
    events("type=Warning"),
    events("reason=ScalingReplicaSet"),
  ]);
  const byDeployment = new Map<string, ReplicaSet[]>();
  for (const set of sets) {
    const owner = set.metadata.ownerReferences.find(({ kind }) => kind === "Deployment");
    if (owner) entryOf(byDeployment, owner.name, () => []).push(set);
  }
  const scalingsOf = new Map<string, ClusterEvent[]>();
  for (const event of scalings) entryOf(scalingsOf, event.about.name, () => []).push(event);
  return [
    ...[...byDeployment].flatMap(([name, own]) => rollouts(name, historyOf(own), scalingsOf.get(name) ?? [])),
    ...warningsIn(window, warnings, byDeployment),
  ].filter(({ time }) => time >= window.from && time < window.to);
}

function rollouts(deployment: string, history: readonly Revision[], scalings: ClusterEvent[]): DeploymentChange[] {
  let notBefore = 0;
  return history.flatMap((revision, index) => {
    const before = history[index - 1];
    const isNew = history.findIndex(({ set }) => set === revision.set) === index;
    const time = isNew ? revision.set.metadata.creationTimestamp : returnedAt(revision, before, scalings, notBefore);
    if (time === undefined) return [];
    notBefore = time;
    return [{ deployment, time, ...describeRollout(revision, before) }];
  });
}

/**
 * A ReplicaSet that comes back is not created again, so only the controller's events say when. They must show it taking
 * over from the other one, or an autoscaler's work would read as a release.
 */
function returnedAt(
  { set }: Revision,
  before: Revision | undefined,
  scalings: readonly ClusterEvent[],
  notBefore: number,
): number | undefined {
  const timesOf = (name: string | undefined, direction: string, sign: RegExp): number[] =>
    scalings
      .filter(({ message }) => message.includes(`${direction} replica set ${name} `) && sign.test(message))
      .flatMap(({ first, last }) => [first, last])
      .filter((time) => time >= notBefore)
      .sort((a, b) => a - b);
  const [woke] = timesOf(set.metadata.name, "up", /from 0\b/);
  const [retired] = timesOf(before?.set.metadata.name, "down", /to 0\b/);
  if (retired !== undefined) return Math.min(retired, woke ?? retired);
  return before?.set.spec.replicas ? woke : undefined;
}

function describeRollout(revision: Revision, before?: Revision): Omit<DeploymentChange, "deployment" | "time"> {
  const heading = `Revision ${revision.number}`;
  const version = versionOf(revision.template, before?.template);
  if (!before) return { kind: "deployment", version, previousVersion: "", description: heading };
  const unversioned = { version: "", previousVersion: "" };
  if (before.release === revision.release) return { kind: "event", ...unversioned, description: "Restarted" };
  const description = `${heading}: ${describeDifferences(before.template, revision.template)}`;
  const previousVersion = versionOf(before.template, revision.template);
  if (version !== previousVersion) return { kind: "deployment", version, previousVersion, description };
  return { kind: description.includes(".image: ") ? "deployment" : "config", ...unversioned, description };
}

/** One for each reason and Deployment, however many pods had it. */
function warningsIn(
  { from, to }: Window,
  events: readonly ClusterEvent[],
  byDeployment: ReadonlyMap<string, readonly ReplicaSet[]>,
): DeploymentChange[] {
  const owners = new Map<string, string>();
  for (const [deployment, sets] of byDeployment) {
    owners.set(`Deployment ${deployment}`, deployment);
    for (const { metadata } of sets) {
      owners.set(`ReplicaSet ${metadata.name}`, deployment);
      owners.set(`Pod ${`${metadata.name}-`.slice(0, POD_STEM)}`, deployment);
    }
  }
  const groups = new Map<string, { deployment: string; time: number; count: number; event: ClusterEvent }>();
  for (const event of events) {
    const { kind, name } = event.about;
    const deployment = owners.get(`${kind} ${kind === "Pod" ? name.slice(0, -5) : name}`);
    const time = event.first >= from ? event.first : event.last;
    if (!deployment || time < from || time >= to) continue;
    const group = entryOf(groups, `${deployment} ${event.reason}`, () => ({ deployment, time, count: 0, event }));
    group.time = Math.min(group.time, time);
    group.count += event.count;
  }
  return [...groups.values()].map(({ deployment, time, count, event: { reason, message } }) => {
    const description = `${reason}${count > 1 ? `, ${count} times` : ""}: ${message.slice(0, MESSAGE_CHARACTERS)}`;
    return { deployment, time, kind: "event", version: "", previousVersion: "", description };
  });
}
