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
  for (const span of link(spans)) {
    observer.span(span);
    if (isRequest(span)) reportRequest(span, observer);
    if (span.parent && isAnswer(span, span.parent)) observer.call(span.parent, span, timesOneCall(span.parent));
    if (isClient(span) && isLone(span)) observer.loneCall(span);
  }
}

function isLone(client: TraceSpan): boolean {
  for (const child of client.children) if (isAnswer(child, client) || isClient(child)) return false;
  return true;
}

/** An open hash table of places in a trace, plus one. A `Map` for each trace would cost as much as all the rest. */
let table = new Int32Array(64);

/** Joins each span to its parent, and gives the distinct spans. Of those with one id, the last stands. */
function link(spans: readonly TraceSpan[]): readonly TraceSpan[] {
  const size = 4 << (32 - Math.clz32(spans.length));
  if (table.length < size) table = new Int32Array(size);
  for (let slot = 0; slot < size; slot++) table[slot] = 0;
  let repeats = false;
  for (let place = 0; place < spans.length; place++) {
    const slot = slotOf((spans[place] as TraceSpan).id, spans, size);
    repeats ||= table[slot] !== 0;
    table[slot] = place + 1;
  }
  if (repeats) return link([...new Map(spans.map((span) => [span.id, span])).values()]);
  for (const span of spans) {
    const place = span.parentId === 0 || span.parentId === span.id ? 0 : table[slotOf(span.parentId, spans, size)];
    if (!place) continue;
    span.parent = spans[place - 1] as TraceSpan;
    span.parent.children.push(span);
  }
  return spans;
}

/** The slot that holds the id, or the free one where it belongs. Ids are hashes already. */
function slotOf(id: number, spans: readonly TraceSpan[], size: number): number {
  let slot = id & (size - 1);
  while (table[slot] !== 0 && spans[(table[slot] as number) - 1]?.id !== id) slot = (slot + 1) & (size - 1);
  return slot;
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
  if (span.children.length !== 1 || !isAnswer(span.children[0] as TraceSpan, span)) return false;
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

const latestFirst = (a: TraceSpan, b: TraceSpan): number => b.end - a.end;

/** How much of the request at least one of `waits` covers, so that parallel calls count once. */
function timeCovered(request: TraceSpan, waits: TraceSpan[]): number {
  if (waits.length > 1) waits.sort(latestFirst);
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
