import { canInduce, canStrain, ONSET_SLACK_MS } from "../agents/conduct/blame.ts";
import { subjectKey } from "../core/subject.ts";
import { MINUTE, toMs } from "../core/time.ts";
import type { Edge } from "../sources/source.ts";
import { CallGraph } from "./call-graph.ts";
import type { Signal } from "./signal.ts";

export interface Correlation {
  /** Firing signals that no incident holds. */
  readonly fresh: readonly Signal[];
  /** Oldest first. */
  readonly open: readonly { readonly id: string; readonly signals: readonly Signal[] }[];
  readonly edges: readonly Edge[];
}

/** With no ids, a new incident. Otherwise the signals join the first, and the others are merged into it. */
export interface Group {
  readonly incidentIds: string[];
  readonly signals: Signal[];
}

/** A cause shows within this time of its victims, even in metrics that are sampled every five minutes. */
const TOGETHER_MS = 11 * MINUTE;
const AT_ONCE_MS = 5 * MINUTE;
/** So many callers of one subject do not go wrong together by chance. */
const CROWD = 3;

/** One subject's share of an open incident, or of the fresh signals. */
interface Trouble {
  readonly subject: string;
  readonly signals: readonly Signal[];
  readonly onsets: readonly number[];
  /** The subject itself, and those that its calls fail or slow down on the way to. */
  readonly places: readonly string[];
  /** An index into `open`. */
  readonly incident?: number;
}

export function correlate({ fresh, open, edges }: Correlation): Group[] {
  if (fresh.length === 0) return [];
  const graph = new CallGraph(edges);
  const arrivals = troublesOf(fresh);
  const all = [...open.flatMap(({ signals }, incident) => troublesOf(signals, incident)), ...arrivals];
  const groups = new Partition<Trouble | number>();
  for (const trouble of all) if (trouble.incident !== undefined) groups.join(trouble, trouble.incident);
  const join = (a: Trouble, b: Trouble): void => {
    const members = [...groups.setOf(a), ...groups.setOf(b)].filter((member) => typeof member !== "number");
    if (a.subject === b.subject || canBeOne(a, b, members, all, graph)) groups.join(a, b);
  };

  for (const arrival of arrivals) {
    const others = all.filter((other) => other !== arrival);
    const causes = others.filter((other) => other.subject === arrival.subject || graph.leadsTo(arrival, other));
    // A victim of two incidents does not make them one, so it joins only the likelier.
    const held = closest(
      arrival,
      causes.filter(({ incident }) => incident !== undefined),
    );
    const newCauses = causes.filter(({ incident }) => incident === undefined);
    const victims = others.filter((other) => graph.leadsTo(other, arrival) && apart(arrival, other) <= TOGETHER_MS);
    const keepsHeld = held && (newCauses.length === 0 || apart(arrival, held) <= TOGETHER_MS);
    for (const other of [...(keepsHeld ? [held] : []), ...newCauses, ...victims]) join(arrival, other);
  }
  for (const arrival of arrivals) {
    const company = all.filter((other) => other !== arrival && mayBeLinked(arrival, other, graph));
    // It joins one other only, so that it never ties two separate troubles together.
    const isAlone = groups.setOf(arrival).every((member) => typeof member !== "number");
    const held =
      closest(
        arrival,
        company.filter(({ incident }) => incident !== undefined),
      ) ?? company[0];
    if (held && isAlone) groups.join(arrival, held);
  }
  for (const crowd of crowdsOf(arrivals, all, graph)) for (const other of crowd) join(crowd[0] ?? other, other);

  return [...new Set(arrivals.map((arrival) => groups.setOf(arrival)))].map((members) => ({
    incidentIds: open.filter((_, index) => groups.setOf(index) === members).map(({ id }) => id),
    signals: arrivals.filter((arrival) => groups.setOf(arrival) === members).flatMap(({ signals }) => signals),
  }));
}

/**
 * An agent that no service drove is a cause in its own right. So it shares an incident with no other such agent, and
 * with no trouble that began before its own or that it cannot account for.
 */
function canBeOne(
  a: Trouble,
  b: Trouble,
  members: readonly Trouble[],
  all: readonly Trouble[],
  graph: CallGraph,
): boolean {
  const isRogue = (agent: Trouble): boolean =>
    agent.signals.some(({ conduct }) => conduct) &&
    !all.some(
      (other) =>
        other.subject !== agent.subject && graph.leadsTo(agent, other) && canInduce(other.signals, agent.signals),
    );
  const isApart = (agent: Trouble, other: Trouble): boolean =>
    isRogue(agent) &&
    (Math.min(...other.onsets) < Math.min(...agent.onsets) - ONSET_SLACK_MS ||
      !canStrain(agent.signals, other.signals));
  return new Set(members.filter(isRogue).map(({ subject }) => subject)).size < 2 && !isApart(a, b) && !isApart(b, a);
}

function troublesOf(signals: readonly Signal[], incident?: number): Trouble[] {
  const bySubject = new Map<string, Signal[]>();
  for (const signal of signals)
    bySubject.set(subjectKey(signal), [...(bySubject.get(subjectKey(signal)) ?? []), signal]);
  return [...bySubject].map(([subject, own]) => {
    const callees = own.flatMap(({ breach, environment }) =>
      breach?.callee?.environment === environment ? subjectKey(breach.callee) : [],
    );
    const onsets = [...new Set(own.map(({ onsetAt }) => toMs(onsetAt)))];
    return { subject, signals: own, onsets, places: [...new Set([subject, ...callees])], incident };
  });
}

function apart(a: Trouble, b: Trouble): number {
  return Math.min(...a.onsets.flatMap((one) => b.onsets.map((other) => Math.abs(one - other))));
}

/**
 * Metrics do not tell who calls whom. Where a subject's place in the graph is unknown, a symptom that begins together
 * with other trouble nearby is far likelier a part of it than a second fault.
 */
function mayBeLinked(a: Trouble, b: Trouble, graph: CallGraph): boolean {
  const isUnplaced = ({ subject, signals }: Trouble): boolean =>
    !graph.has(subject) && signals.every(({ series }) => series?.family === "metrics" || series?.family === "steps");
  const signals = [...a.signals, ...b.signals];
  const [{ environment, namespace } = { environment: "", namespace: "" }] = signals;
  return (
    (isUnplaced(a) || isUnplaced(b)) &&
    signals.every((one) => one.breach && one.environment === environment && one.namespace === namespace) &&
    signals.some(({ kind }) => kind !== "resource") &&
    apart(a, b) <= AT_ONCE_MS
  );
}

/** Its own subject first, and then by onset. */
function closest(arrival: Trouble, candidates: readonly Trouble[]): Trouble | undefined {
  const elsewhere = (other: Trouble): number => Number(other.subject !== arrival.subject);
  return candidates.toSorted((a, b) => elsewhere(a) - elsewhere(b) || apart(arrival, a) - apart(arrival, b))[0];
}

/** Victims of a shared dependency that has raised no signal itself, or none yet. */
function crowdsOf(arrivals: readonly Trouble[], all: readonly Trouble[], graph: CallGraph): Trouble[][] {
  const hurt = all.filter(({ signals }) => signals.some(({ kind }) => kind === "errors" || kind === "latency"));
  return arrivals
    .filter((arrival) => hurt.includes(arrival))
    .flatMap((arrival) =>
      graph
        .callees(arrival.subject)
        .map((callee) =>
          hurt.filter((other) => graph.callees(other.subject).includes(callee) && apart(arrival, other) <= TOGETHER_MS),
        ),
    )
    .filter((crowd) => new Set(crowd.map(({ subject }) => subject)).size >= CROWD);
}

class Partition<Member> {
  readonly #sets = new Map<Member, Member[]>();

  join(a: Member, b: Member): void {
    const [small = [], large = []] = [this.setOf(a), this.setOf(b)].sort((x, y) => x.length - y.length);
    if (small === large) return;
    for (const member of small) {
      large.push(member);
      this.#sets.set(member, large);
    }
  }

  setOf(member: Member): Member[] {
    const set = this.#sets.get(member) ?? [member];
    this.#sets.set(member, set);
    return set;
  }
}
