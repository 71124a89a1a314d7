import type { JsonObject } from "../../core/json.ts";
import { entryOf } from "../../core/maps.ts";
import { type SubjectRef, subjectKey } from "../../core/subject.ts";
import { SECOND, type Window } from "../../core/time.ts";
import { maskIds } from "../../telemetry/otlp/operation.ts";
import { textOf } from "../../telemetry/otlp/values.ts";
import { Peers, type Route } from "../../telemetry/rollup/peers.ts";
import type { Cell, Measures } from "./cells.ts";
import { among, assign, fetchFrom, IDENTITY, pipe, type Scope } from "./dql.ts";
import { subjectOf } from "./records.ts";
import { PEER, SPAN_FIELDS } from "./span-fields.ts";
import type { Group, Table } from "./table.ts";

/**
 * Requests and calls, each from one scan of the spans. Spans meet their relatives in a `summarize`, since a `join`
 * would scan them twice and limits the size of one side.
 */

/** Spans this near the window are read too, so that a trace that straddles its edge is whole. */
const MARGIN_MS = 5 * SECOND;
const SUBJECT = Object.keys(IDENTITY);
const MOST_ROUTES = 20_000;

export const STARTED = "unixMillisFromTimestamp(start_time)";

export function spansAround({ from, to }: Window, scope: Scope, bucketMs: number): string {
  const margin = Math.min(MARGIN_MS, bucketMs);
  return fetchFrom("spans", { from: from - margin, to: to + margin }, scope);
}

function crossings(window: Window, scope: Scope, bucketMs: number): string {
  return pipe(
    spansAround(window, scope, bucketMs),
    `filter ${among("span.kind", ["server", "consumer", "client", "producer"])}`,
    `fieldsAdd ${assign({ ...SPAN_FIELDS, started: STARTED, ms: "duration / 1ms" })}`,
  );
}

export function inBuckets(started: string, { from, to }: Window, bucketMs: number): string {
  return pipe(`filter ${started} >= ${from} and ${started} < ${to}`, `fieldsAdd bucket = bin(${started}, ${bucketMs})`);
}

const logOf = (ms: string): string => `log(if(${ms} < 0.01, 0.01, else: ${ms}))`;

/** The mean square stands in for the deviation, which `withDeviations` works out. */
function spread(prefix: string, log: string): Record<string, string> {
  return { [`${prefix}Mean`]: `avg(${log})`, [`${prefix}Square`]: `avg(${log} * ${log})` };
}

const TIMINGS = {
  count: "count()",
  errors: "countIf(failed)",
  meanMs: "avg(ms)",
  p50Ms: "percentile(ms, 50)",
  p95Ms: "percentile(ms, 95)",
  ...spread("log", "logMs"),
};

function withDeviations(values: Measures): Measures {
  const entries = Object.entries(values).map(([measure, value]) => {
    if (!measure.endsWith("Square")) return [measure, value];
    const prefix = measure.slice(0, -"Square".length);
    return [`${prefix}Sd`, value === null ? null : Math.sqrt(Math.max(0, value - (values[`${prefix}Mean`] ?? 0) ** 2))];
  });
  return Object.fromEntries(entries);
}

/** A service's waits in one trace are shared among its requests there. Calls that overlap count at most their extent. */
export function requestsTable(window: Window, scope: Scope, bucketMs: number): Table {
  const visit = {
    served:
      'collectArray(if(not calling, record(operation, version = coalesce(service.version, ""), started, ms, failed)))',
    waited: "sum(if(calling, ms))",
    firstCall: "min(if(calling, start_time))",
    lastCall: "max(if(calling, end_time))",
    failedCalls: "countIf(calling and failed)",
    requests: "countIf(not calling)",
  };
  const served = Object.fromEntries(["operation", "version", "ms", "failed"].map((name) => [name, `served[${name}]`]));
  return {
    rows: pipe(
      crossings(window, scope, bucketMs),
      `summarize {${assign(visit)}}, by: {trace.id, ${SUBJECT.join(", ")}}`,
      "expand served",
      inBuckets("served[started]", window, bucketMs),
      `fieldsAdd ${assign({ ...served, extent: "(lastCall - firstCall) / 1ms" })}`,
      "fieldsAdd waited = coalesce(if(waited > extent, extent, else: waited), 0.0) / requests",
      "fieldsAdd selfMs = if(ms > waited, ms - waited, else: 0.0)",
      `fieldsAdd logMs = ${logOf("ms")}, logSelf = ${logOf("selfMs")}`,
    ),
    by: [...SUBJECT, "operation", "version"],
    measures: {
      ...TIMINGS,
      ownErrors: "countIf(failed and failedCalls == 0)",
      selfMeanMs: "avg(selfMs)",
      selfP50Ms: "percentile(selfMs, 50)",
      ...spread("selfLog", "logSelf"),
      first: "min(served[started])",
      last: "max(served[started])",
    },
  };
}

export function requestCells({ record, points }: Group): Cell[] {
  const head = { ...subjectOf(record), family: "requests", name: nameOf(record.operation), detail: "" } as const;
  return points.map(({ time, values: { first, last, ...values } }) => ({
    head,
    time,
    values: withDeviations(values),
    seen: { version: textOf(record.version), first: first ?? time, last: last ?? time },
  }));
}

/** A client span and the span that answers it share a link: the one's id is the other's parent. */
export function callsTable(window: Window, scope: Scope, bucketMs: number): Table {
  const side = `${SUBJECT.join(", ")}, operation, ms, failed`;
  const pair = {
    call: `takeAny(if(calling, record(${side}, started, peer = ${PEER})))`,
    answer: `takeAny(if(not calling, record(${side}, awaited = span.kind == "server")))`,
  };
  const fields = {
    ...Object.fromEntries([...SUBJECT, "operation", "peer", "ms"].map((name) => [name, `call[${name}]`])),
    callee: "answer[subject]",
    calleeEnvironment: "answer[environment]",
    calleeNamespace: "answer[namespace]",
    calleeOperation: "answer[operation]",
    failed: "call[failed] or (answer[awaited] and answer[failed])",
    gapMs: "if(answer[awaited], if(call[ms] < answer[ms], 0.0, else: call[ms] - answer[ms]))",
  };
  const { ms: _ms, failed: _failed, gapMs: _gap, ...groups } = fields as Record<string, string>;
  return {
    rows: pipe(
      crossings(window, scope, bucketMs),
      `summarize {${assign(pair)}}, by: {trace.id, link = if(calling, span.id, else: span.parent_id)}`,
      inBuckets("call[started]", window, bucketMs),
      `fieldsAdd ${assign(fields)}`,
      `fieldsAdd logMs = ${logOf("ms")}, logGap = ${logOf("gapMs")}`,
    ),
    by: Object.keys(groups),
    measures: { ...TIMINGS, gapP50Ms: "percentile(gapMs, 50)", ...spread("gapLog", "logGap") },
  };
}

function nameOf(operation: JsonObject[string] | undefined): string {
  return maskIds(textOf(operation)) || "unnamed";
}

/** Remembers who has answered at which peer, so that a call with no answer is still put down to the right subject. */
export class Switchboard {
  readonly #numbers = new Map<string, number>();
  readonly #refs: SubjectRef[] = [];
  readonly #routes = new Map<string, Route>();

  /** A dependency's requests are its callers' calls, so both kinds of cell come back. */
  cells(groups: readonly Group[]): Cell[] {
    const calls = groups.map(({ record, points }) => ({ ...this.#learn(record), points }));
    const peers = new Peers(this.#routes.values(), this.#refs.keys(), (number) => this.#refs[number] as SubjectRef);
    return calls.flatMap(({ caller, peer, name, route, points }) => {
      const to = route
        ? ({ kind: "service", subject: route.callee, operation: route.operation } as const)
        : peers.destinationOf({ subject: caller, peer, name, kind: "client" });
      if (to.kind === "unknown") return [];
      const isService = to.kind === "service";
      const callee = isService ? (this.#refs[to.subject] as SubjectRef) : to.ref;
      const call = { family: "calls", name: isService ? to.operation : name, detail: callee.subject, callee } as const;
      const head = { ...(this.#refs[caller] as SubjectRef), ...call };
      const served = { ...callee, family: "requests", name, detail: "" } as const;
      return points.flatMap(({ time, values: raw }): Cell[] => {
        const values = withDeviations(raw);
        const cell = { head, time, values: { ...values, unanswered: isService && !route ? (raw.count ?? 0) : 0 } };
        return isService ? [cell] : [cell, { head: served, time, values: asRequests(values) }];
      });
    });
  }

  #learn(record: JsonObject): Pick<Route, "caller" | "peer" | "name"> & { route?: Route } {
    const call = {
      caller: this.#numberOf(subjectOf(record)),
      peer: textOf(record.peer),
      name: nameOf(record.operation),
    };
    if (!record.callee) return call;
    const { callee: subject, calleeEnvironment: environment = "", calleeNamespace: namespace = "" } = record;
    const callee = this.#numberOf(subjectOf({ subject, environment, namespace }));
    const route = { ...call, callee, operation: nameOf(record.calleeOperation) };
    if (this.#routes.size >= MOST_ROUTES) this.#routes.clear();
    this.#routes.set(JSON.stringify(route), route);
    return { ...call, route };
  }

  #numberOf(ref: SubjectRef): number {
    return entryOf(this.#numbers, subjectKey(ref), () => this.#refs.push(ref) - 1);
  }
}

function asRequests({ gapP50Ms: _p50, gapLogMean: _mean, gapLogSd: _sd, ...values }: Measures): Measures {
  const { errors = null, meanMs = null, p50Ms = null, logMean = null, logSd = null } = values;
  return { ...values, ownErrors: errors, selfMeanMs: meanMs, selfP50Ms: p50Ms, selfLogMean: logMean, selfLogSd: logSd };
}
