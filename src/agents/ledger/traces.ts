import { LRUCache } from "lru-cache";
import { entryOf } from "../../core/maps.ts";
import { type SubjectRef, subjectKey } from "../../core/subject.ts";
import { SECOND } from "../../core/time.ts";
import type { AgentSpan } from "../../telemetry/store.ts";
import { inScope } from "../scope.ts";
import type { ModelCall, ToolExecution } from "../spans/activity.ts";
import { readActivity } from "../spans/read.ts";
import { idInTelemetry } from "./observed.ts";

/** A call that telemetry shows, ready for the ledger. */
export interface Sighting<Call = ToolExecution | ModelCall> {
  readonly call: Call;
  readonly id: string;
  /** The id that it was first written under, before more of its trace arrived. */
  readonly firstId: string;
  readonly service: string;
  readonly authenticated: boolean;
}

interface Written {
  readonly firstId: string;
  readonly spanId: string;
  readonly what: string;
  readonly version: string;
}

interface Trace {
  spans: AgentSpan[];
  readonly written: Map<string, Written>;
  /** Set while it has spans that are not in the ledger. */
  waiting?: { readonly since: number; readonly position: number };
}

/** Two of an exporter's usual periods. */
const NAME_WAIT_MS = 10 * SECOND;
const MAX_WAITING_TRACES = 2000;
const MAX_KEPT_SPANS = 10_000;
const KEPT_PER_TRACE = 200;
const SEVERAL = "";

const whatOf = (call: Sighting["call"]): string => (call.kind === "tool" ? call.tool : "");

function callsIn(spans: readonly AgentSpan[]): Sighting["call"][] {
  return readActivity(spans).filter((activity) => activity.kind !== "agent");
}

function vouchesFor({ authenticated, speaksFor }: AgentSpan, agent: SubjectRef): boolean {
  return authenticated || (speaksFor !== undefined && inScope(speaksFor, agent));
}

/** A call is authenticated as the spans that may speak for its agent show it, with no help from any other. */
function sightingsIn(spans: readonly AgentSpan[]): Sighting[] {
  const services = new Map(spans.map(({ spanId, resource }) => [spanId, resource.subject]));
  const calls = callsIn(spans);
  const vouched = new Map<string, Map<string, Sighting["call"]> | "all">();
  return calls.map((call) => {
    const [id, agent] = [idInTelemetry(call), subjectKey(call.agent)];
    const readings = entryOf(vouched, agent, () => {
      const own = spans.filter((span) => vouchesFor(span, call.agent));
      if (own.length === spans.length) return "all";
      return new Map(
        callsIn(own).flatMap((one) => (subjectKey(one.agent) === agent ? [[idInTelemetry(one), one]] : [])),
      );
    });
    const own = readings === "all" ? call : readings.get(id);
    return { call: own ?? call, id, firstId: id, service: services.get(call.spanId) ?? "", authenticated: !!own };
  });
}

/**
 * Spans arrive as they end, so a call comes before the parent that may name its agent, or show it to be one view of
 * a call that has several. This keeps recent traces, and gives each call when it can be named and again if it changes.
 */
export class Traces {
  readonly #waiting = new Map<string, Trace>();
  readonly #touched = new Set<string>();
  readonly #recent = new LRUCache<string, Trace>({
    maxSize: MAX_KEPT_SPANS,
    sizeCalculation: ({ spans }) => spans.length,
  });
  /** Which agent has used a tool or model in a service, so that only an agent's first run waits for its name. */
  readonly #users = new LRUCache<string, string>({ max: 10_000 });

  add(spans: readonly AgentSpan[], now: number): void {
    for (const span of spans) {
      const { traceId, position } = span;
      const trace = entryOf(
        this.#waiting,
        traceId,
        (): Trace => this.#recent.get(traceId) ?? { spans: [], written: new Map() },
      );
      this.#recent.delete(traceId);
      this.#touched.add(traceId);
      trace.spans.push(span);
      trace.waiting ??= { since: now, position };
    }
  }

  /** The position of the first span that `take` has not yet dealt with. */
  firstWaiting(): number | undefined {
    return this.#waiting.values().next().value?.waiting?.position;
  }

  /** What is new or has changed. With `all`, nothing waits for a name. */
  take(now: number, all: boolean): Sighting[] {
    const taken: Sighting[] = [];
    for (const [traceId, trace] of this.#waiting) {
      const waited = now - (trace.waiting?.since ?? now) >= NAME_WAIT_MS;
      const overdue = all || waited || this.#waiting.size > MAX_WAITING_TRACES;
      if (!this.#touched.delete(traceId) && !overdue) continue;
      const sightings = this.#named(trace, overdue);
      if (!sightings) continue;
      for (const sighting of changesIn(trace, sightings)) taken.push(sighting);
      trace.waiting = undefined;
      forgetOldest(trace);
      this.#waiting.delete(traceId);
      this.#recent.set(traceId, trace);
    }
    return taken;
  }

  /** Undefined while some call's agent is in doubt. */
  #named({ spans }: Trace, overdue: boolean): Sighting[] | undefined {
    const complete = spans.some(({ parentId }) => parentId === "");
    const named: Sighting[] = [];
    for (const sighting of sightingsIn(spans)) {
      const { call, service, authenticated } = sighting;
      const use = JSON.stringify([call.agent.environment, call.agent.namespace, service, whatOf(call), authenticated]);
      const user = this.#users.get(use);
      const certain = complete || call.agent.subject !== service;
      if (certain) {
        const alone = user === undefined || user === service || user === call.agent.subject;
        this.#users.set(use, alone ? call.agent.subject : SEVERAL);
      } else if (user === undefined && overdue) this.#users.set(use, service);
      if (!certain && !user && !overdue) return undefined;
      const subject = certain ? call.agent.subject : user || service;
      if (subject === call.agent.subject) named.push(sighting);
      else {
        const agent = { ...call.agent, subject };
        named.push({
          ...sighting,
          call: { ...call, agent },
          authenticated: spans.every((span) => vouchesFor(span, agent)),
        });
      }
    }
    return named;
  }
}

function changesIn({ written, spans, waiting }: Trace, sightings: readonly Sighting[]): Sighting[] {
  const fresh = new Set(
    spans.filter(({ position }) => position >= (waiting?.position ?? 0)).map(({ spanId }) => spanId),
  );
  const ids = new Set(sightings.map(({ id }) => id));
  const superseded = [...written].filter(([id]) => !ids.has(id));
  return sightings.flatMap((sighting) => {
    const { call, id, authenticated } = sighting;
    const what = whatOf(call);
    const facts = call.kind === "tool" ? [call.args === undefined, call.result === undefined] : call.tokens;
    const version = JSON.stringify([call.agent, call.failed, authenticated, facts]);
    let before = written.get(id);
    if (before?.version === version) return [];
    const at = before ? -1 : superseded.findIndex(([, old]) => old.what === what);
    for (const [oldId, old] of at < 0 ? [] : superseded.splice(at, 1)) {
      written.delete(oldId);
      before = old;
    }
    // An old span only looks like a call of its own once the other views of that call have been forgotten.
    if (!before && !fresh.has(call.spanId)) return [];
    const firstId = before?.firstId ?? id;
    written.set(id, { firstId, spanId: call.spanId, what, version });
    return [{ ...sighting, firstId }];
  });
}

/** So that a run of any length costs the same to read again. */
function forgetOldest(trace: Trace): void {
  if (trace.spans.length <= KEPT_PER_TRACE) return;
  trace.spans = trace.spans.slice(-KEPT_PER_TRACE);
  const kept = new Set(trace.spans.map(({ spanId }) => spanId));
  for (const [id, { spanId }] of trace.written) if (!kept.has(spanId)) trace.written.delete(id);
}
