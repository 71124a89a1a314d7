import { isInducible, ONSET_SLACK_MS, onsetOf } from "../agents/conduct/blame.ts";
import { FAILURES } from "../agents/conduct/failures.ts";
import { firstOfEach, groupBy } from "../core/lists.ts";
import { refOf, type SubjectRef, sameSubject, subjectKey } from "../core/subject.ts";
import { toInstant, toMs } from "../core/time.ts";
import { SEVERITIES, type Signal } from "../detect/signal.ts";
import { type ConductSignal, testimonyOn } from "./agent-claims.ts";
import type { DiagnosisRequest } from "./analysis.ts";
import type { Note } from "./diagnose.ts";
import type { Diagnosis, FaultClass, RuledOut, Suspect } from "./diagnosis.ts";
import type { Reader } from "./reader.ts";

/** An agent with signals, and what the ledger shows against it. */
interface Accused extends Suspect {
  readonly signals: readonly ConductSignal[];
  readonly gaps: readonly string[];
  readonly failing: boolean;
}

/** The most telling first: many small refunds for one payee also look like a collapse in their amount. */
const TELLING = ["one-beneficiary", ...Object.keys(FAILURES)];
const MOST_SIGNALS = 3;
/** These say that a service is used differently, which an agent can cause, and not that it is unwell. */
const NO_EXCUSE: readonly FaultClass[] = ["unknown", "broken-logic"];
/** No agent's load explains these. */
const OWN_FAULTS: readonly FaultClass[] = ["bad-release", "resource-leak", "network-delay", "errors", "outage"];

export function isConductSignal(signal: Signal): signal is ConductSignal {
  return signal.conduct !== undefined;
}

/** An agent answers for its own conduct, unless a service that it depends on went wrong first and drove it to it. */
export async function diagnoseAgents(
  request: DiagnosisRequest,
  reader: Reader,
  note: Note,
  diagnoseServices: () => Promise<Diagnosis>,
): Promise<Diagnosis> {
  const { signals = [], guidance, until } = request;
  const own = signals.filter(isConductSignal).sort(byWeight);
  const isCleared = (agent: SubjectRef): boolean => guidance?.cleared.some((one) => sameSubject(one, agent)) ?? false;
  const agents: Accused[] = [];
  for (const ofAgent of groupBy(own, subjectKey).values()) agents.push(...(await accuse(ofAgent, reader)));
  const open = agents.filter((agent) => !isCleared(agent) && agent.claims.length > 0);
  const [first] = open;
  for (const { text, evidence } of first?.claims.slice(0, 2) ?? []) note(text, evidence);

  const worthAsking = !first || own.length < signals.length || (isInducible(own) && until > onsetOf(own));
  const services = worthAsking ? await diagnoseServices() : undefined;
  const gaps = [...agents.flatMap((agent) => agent.gaps), ...(services?.gaps ?? [])];
  const others = services?.suspects.filter((one) => !agents.some((agent) => sameSubject(agent, one))) ?? [];
  const service =
    services?.confidence === "inconclusive" ? undefined : others.find((one) => one === services?.suspects[0]);

  const isDriven = services && service && first && excuses(service, services, first, signals);
  // Pausing the agent would not cure this, so the service must come first to be offered its fix.
  const isSeparate =
    service && OWN_FAULTS.includes(service.faultClass) && signals.some((one) => sameSubject(one, service));
  if (services && (!first || isDriven || isSeparate)) {
    const link = isDriven ? `That drives ${first.subject}, so that` : `Separately, ${first?.subject} has gone wrong:`;
    const summary = first ? `${services.summary} ${link} ${failureOf(first)}.` : services.summary;
    const suspects = [...others.slice(0, 1), ...open.map(suspectOf), ...others.slice(1)];
    const ruledOut = services.ruledOut.filter((one) => !open.some((agent) => sameSubject(agent, one)));
    return { ...services, summary, suspects, ruledOut, gaps };
  }
  if (!first) throw new Error("With no agent to accuse, the services are always diagnosed.");

  const [claim] = first.claims;
  const summary = `The cause is ${first.subject}: ${failureOf(first)}. ${claim?.text}`;
  const ruledOut: RuledOut[] = others.slice(0, service ? 1 : 0).map((one) => ({
    ...refOf(one),
    reason: `It changed too, but that does not account for what ${first.subject} did.`,
    evidence: one.claims[0]?.evidence ?? [],
  }));
  return {
    // Until the buckets around the onset have closed, a service behind a loop cannot show.
    confidence: isInducible(first.signals) ? "medium" : "high",
    summary,
    faultClass: first.faultClass,
    onsetAt: toInstant(onsetOf(first.signals)),
    suspects: open.map(suspectOf),
    symptoms: services?.symptoms ?? [],
    ruledOut,
    gaps,
  };
}

function failureOf({ signals }: Accused): string {
  return FAILURES[signals[0]?.conduct.failure ?? "stuck-loop"];
}

function byWeight(a: ConductSignal, b: ConductSignal): number {
  const severer = SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity);
  return (
    severer ||
    TELLING.indexOf(a.conduct.failure) - TELLING.indexOf(b.conduct.failure) ||
    toMs(a.onsetAt) - toMs(b.onsetAt)
  );
}

async function accuse(signals: readonly ConductSignal[], reader: Reader): Promise<Accused[]> {
  const [worst] = signals;
  if (!worst) return [];
  const heard = [];
  for (const signal of firstOfEach(signals, ({ conduct }) => conduct.failure).slice(0, MOST_SIGNALS)) {
    heard.push(await testimonyOn(signal, reader));
  }
  return [
    {
      ...{ ...refOf(worst), score: 1, faultClass: worst.conduct.failure, signals },
      claims: heard.flatMap(({ claims }) => claims),
      gaps: heard.flatMap(({ gaps }) => gaps),
      failing: heard.some(({ failing }) => failing),
    },
  ];
}

function suspectOf({ score, faultClass, claims, ...agent }: Accused): Suspect {
  return { ...refOf(agent), score, faultClass, claims };
}

/** Retries make a slow service busy too. So overload is the service's fault only if it failed the calls, or came first. */
function excuses(service: Suspect, { onsetAt }: Diagnosis, agent: Accused, signals: readonly Signal[]): boolean {
  if (!isInducible(agent.signals) || NO_EXCUSE.includes(service.faultClass)) return false;
  const own = signals.filter((signal) => sameSubject(signal, service));
  const lead = onsetOf(agent.signals) - (own.length > 0 ? onsetOf(own) : toMs(onsetAt));
  return service.faultClass === "overload" && !agent.failing ? lead > ONSET_SLACK_MS : lead >= -ONSET_SLACK_MS;
}
