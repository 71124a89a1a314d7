import type { SpanKind } from "../records.ts";

/** What many spans have in common. Subjects are given by their numbers in the store. */
export interface Operation {
  readonly subject: number;
  readonly name: string;
  readonly kind: SpanKind;
  readonly peer: string;
}

export interface TraceSpan {
  readonly id: number;
  /** 0 for a root. */
  readonly parentId: number;
  readonly operation: Operation;
  readonly end: number;
  readonly durationMs: number;
  readonly failed: boolean;
  /** `walkTrace` fills in these two. */
  parent: TraceSpan | undefined;
  readonly children: TraceSpan[];
}

export interface TraceObserver {
  span(span: TraceSpan): void;
  request(span: TraceSpan, selfMs: number, ownError: boolean): void;
  /** `timed` says that `caller` covers this one call and nothing else. */
  call(caller: TraceSpan, callee: TraceSpan, timed: boolean): void;
  /** A client or producer span with no span from the other side. */
  loneCall(client: TraceSpan): void;
}

/** Reports the requests and calls in one trace, which may have holes and repeated spans. */
export function walkTrace(spans: readonly TraceSpan[], observer: TraceObserver): void {
  const byId = new Map<number, TraceSpan>();
  for (const span of spans) byId.set(span.id, span);
  for (const span of byId.values()) {
    if (span.parentId === 0 || span.parentId === span.id) continue;
    span.parent = byId.get(span.parentId);
    span.parent?.children.push(span);
  }
  for (const span of byId.values()) {
    observer.span(span);
    if (isRequest(span)) reportRequest(span, observer);
    if (span.parent && isAnswer(span, span.parent)) observer.call(span.parent, span, timesOneCall(span.parent));
    if (isClient(span) && !span.children.some((child) => isAnswer(child, span) || isClient(child))) {
      observer.loneCall(span);
    }
  }
}

function isClient({ operation }: TraceSpan): boolean {
  return operation.kind === "client" || operation.kind === "producer";
}

function isRequest({ operation, parent, parentId }: TraceSpan): boolean {
  if (operation.kind !== "unspecified") return operation.kind === "server" || operation.kind === "consumer";
  return parent ? parent.operation.subject !== operation.subject : parentId === 0;
}

function isAnswer(child: TraceSpan, parent: TraceSpan): boolean {
  return child.operation.subject !== parent.operation.subject || isRequest(child);
}

/** A span with no kind is taken for a client span when all that it does is call one other subject. */
function timesOneCall(span: TraceSpan): boolean {
  const [only] = span.children;
  if (!only || span.children.length > 1 || !isAnswer(only, span)) return false;
  return isClient(span) || (span.operation.kind === "unspecified" && !isRequest(span));
}

function reportRequest(request: TraceSpan, observer: TraceObserver): void {
  const waits: TraceSpan[] = [];
  let callFailed = false;
  const own = [request];
  for (let span = own.pop(); span; span = own.pop()) {
    for (const child of span.children) {
      if (isAnswer(child, span)) {
        // Nobody waits for a consumer, or fails with it.
        if (child.operation.kind === "consumer") continue;
        waits.push(child);
        callFailed ||= child.failed;
      } else if (isClient(child) || timesOneCall(child)) {
        waits.push(child);
        callFailed ||= child.failed || child.children.some((next) => next.failed && next.operation.kind !== "consumer");
      } else own.push(child);
    }
  }
  observer.request(
    request,
    Math.max(0, request.durationMs - timeCovered(request, waits)),
    request.failed && !callFailed,
  );
}

/** How much of the request at least one of `waits` covers, so that parallel calls count once. */
function timeCovered(request: TraceSpan, waits: TraceSpan[]): number {
  waits.sort((a, b) => b.end - a.end);
  let covered = 0;
  // Times are taken back from the request's end, where a double has digits to spare.
  let reached = 0;
  for (const wait of waits) {
    const near = request.end - wait.end;
    const far = Math.min(near + wait.durationMs, request.durationMs);
    if (far <= reached) continue;
    covered += far - Math.max(near, reached);
    reached = far;
  }
  return Math.round(covered * 1000) / 1000;
}
