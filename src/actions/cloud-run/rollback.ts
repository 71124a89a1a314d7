import type { Operation } from "../target.ts";
import {
  hasFailed,
  REPLACED,
  type Revision,
  type Route,
  type Service,
  type ServiceHandle,
  TO_REVISION,
  type Update,
} from "./service.ts";

/** `from` and `to` are traffic lists, as JSON. `latest` is what a route to the latest revision meant at the time. */
type Values = { uid: string; latest: string; from: string; to: string; destination: string };

function updateOf({ to }: Values): Update {
  return { mask: "traffic", fields: { traffic: JSON.parse(to) } };
}

export function rollback(handle: ServiceHandle): Operation<Values> {
  return {
    title: ({ destination }) => `Send the traffic of ${handle.name} to ${destination}`,
    preview: (values) => handle.preview(updateOf(values)),
    async look() {
      const revisions = await handle.revisions();
      const service = await handle.read();
      const { uid, latestReadyRevision: latest, traffic } = service;
      const present = textOf(traffic);
      const move = (from: readonly Route[], to: readonly Route[]): Values => {
        const shares = to.filter(({ percent }) => percent > 0);
        const named = shares.map(({ revision = `the latest revision, ${latest}`, percent }) =>
          percent === 100 ? revision : `${revision} (${percent}%)`,
        );
        return { uid, latest, from: textOf(from), to: textOf(to), destination: named.join(" and ") };
      };
      return {
        facts: { service: handle.name, uid, latest, traffic: JSON.parse(present), revisions: revisions.slice(0, 10) },
        plan() {
          // The list is replaced whole, and a tag that is left out loses its URL.
          const tags = traffic.filter(({ tag }) => tag).map((route) => ({ ...route, percent: 0 }));
          const back = [{ type: TO_REVISION, revision: earlierRevision(service, revisions), percent: 100 }, ...tags];
          return { values: move(traffic, back), undo: move(back, traffic) };
        },
        obstacle(values) {
          if (uid !== values.uid) return REPLACED;
          if (latest !== values.latest) return `${latest} has been deployed`;
          if (present !== values.from) return "its traffic has been moved";
          const gone = (JSON.parse(values.to) as Route[]).find(
            ({ revision }) => revision && !revisions.some(({ name }) => name === revision),
          );
          return gone && `${gone.revision} has been deleted`;
        },
        isApplied: (values) => uid === values.uid && present === values.to && !hasFailed(service),
        write: (values) => handle.update(updateOf(values), service),
        confirm: () => handle.confirm(),
      };
    },
  };
}

/** The same for lists that mean the same. */
function textOf(routes: readonly Route[]): string {
  const each = routes.map(({ type, revision, percent, tag }) => JSON.stringify({ type, revision, percent, tag }));
  return `[${each.sort().join(",")}]`;
}

/** During a gradual rollout, the older revision with the most traffic. Otherwise the last ready one before this. */
function earlierRevision({ traffic, latestReadyRevision: latest }: Service, revisions: readonly Revision[]): string {
  const serving = traffic.filter(({ percent }) => percent > 0).sort((a, b) => b.percent - a.percent);
  const names = serving.map(({ revision = latest }) => revision);
  const newest = revisions.findIndex(({ name }) => names.includes(name));
  const stable = names.find((name) => name !== revisions[newest]?.name);
  if (stable) return stable;
  if (!names.includes(latest)) throw new Error(`its traffic is held back already, on ${names[0]} and not ${latest}`);
  const earlier = revisions.slice(newest + 1).find(({ ready }) => ready);
  if (newest < 0 || !earlier) throw new Error("it has no earlier revision that is ready");
  return earlier.name;
}
