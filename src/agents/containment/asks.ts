import { requestApproval } from "../../approvals/request.ts";
import { compareMoney, formatMoney } from "../../core/money.ts";
import { sameSubject } from "../../core/subject.ts";
import { toInstant, toMs } from "../../core/time.ts";
import {
  type CallsApprovalEvent,
  type CallsRequest,
  type Containment,
  type ContainmentEvent,
  pendingAsks,
  type TrackedCall,
} from "./containment.ts";
import { describeTally, tally } from "./exposure.ts";
import type { ContainmentTerms } from "./policy.ts";
import type { Survey } from "./survey.ts";

/** An agent that will not go quiet delays the question for this many settling times, and no longer. */
const PATIENCE = 4;

const OUT_OF_ORDER =
  "An older call of this tool was undone after this one ran, so this undo may bring back a bad value.";

/** What to do about one agent's undecided calls: undo them by the operator's rule, or ask. Pure. */
export function decideCalls(
  containment: Containment,
  survey: Survey,
  terms: ContainmentTerms,
): (ContainmentEvent | CallsApprovalEvent)[] {
  const calls = containment.calls.filter(({ agent }) => sameSubject(agent, survey.agent));
  if (survey.running || calls.some(({ fate }) => fate === "queued" || fate === "undoing")) return [];
  const asks = pendingAsks(containment).filter(({ request }) =>
    request.calls.some(({ id }) => calls.some((call) => call.id === id)),
  );
  const askedIds = new Set(asks.flatMap(({ request }) => request.calls.map(({ id }) => id)));

  // Undoing goes newest first, which needs the whole list, so it waits for the agent to stop adding to it.
  const sinceCall = (call: TrackedCall | undefined): number => terms.now - toMs(call?.at ?? toInstant(terms.now));
  const isHeld = survey.state.pause !== undefined && survey.state.control === "enforced" && survey.leaked === 0;
  const isQuiet = isHeld || sinceCall(calls[0]) >= terms.settleMs;

  const ask = (kind: CallsRequest["kind"], wanting: readonly TrackedCall[]): CallsApprovalEvent[] => {
    const pending = asks.find(({ request }) => request.kind === kind);
    const oldestUnasked = wanting.findLast(({ id }) => !askedIds.has(id));
    if (!oldestUnasked || !(isQuiet || (!pending && sinceCall(oldestUnasked) >= PATIENCE * terms.settleMs))) return [];
    const { owner, newId, now, settings } = terms;
    const asked = requestApproval(requestFor(kind, wanting, calls), {
      id: newId("apr"),
      owner,
      now,
      expiryMs: settings.approvalExpiry,
    });
    const note = "There are more calls to decide on.";
    return pending ? [{ type: "approval.settled", approvalId: pending.id, status: "withdrawn", note }, asked] : [asked];
  };

  const undecided = calls.filter(({ fate }) => fate === undefined);
  const unasked = undecided.filter(({ id }) => !askedIds.has(id));
  const automatic = isQuiet && asks.length === 0 ? undoUnasked(unasked, calls, survey, terms) : [];
  if (automatic.length > 0) return automatic;
  const stuck = calls.filter(
    ({ fate, undo }) => (fate === undefined && !undo) || fate === "failed" || fate === "unknown",
  );
  return [
    ...ask(
      "undo",
      undecided.filter(({ undo }) => undo),
    ),
    ...ask("review", stuck),
  ];
}

/** The total counts every call of the tool in the incident, so that a slow trickle cannot stay under the limit. */
function undoUnasked(
  undecided: readonly TrackedCall[],
  all: readonly TrackedCall[],
  { signals, state, autoUndo, truncated }: Survey,
  { now, settings }: ContainmentTerms,
): ContainmentEvent[] {
  const isSure =
    signals.some(({ conduct }) => conduct?.severe) && signals.every(({ conduct }) => conduct?.authenticated);
  const isPlain = (call: TrackedCall): boolean =>
    call.authenticated &&
    call.undo !== undefined &&
    (call.fate === "undone" || (!call.fate && !call.authority && !isOutOfOrder(call, all)));
  if (!isSure || truncated || state.mode === "shadow" || !all.every(isPlain)) return [];
  return [...autoUndo].flatMap(([tool, limit]): ContainmentEvent[] => {
    const callIds = undecided.filter((call) => call.tool === tool).map(({ id }) => id);
    const { totals, unknown } = tally(all.filter((call) => call.tool === tool));
    const isUnder = totals.every((total) => total.currency === limit.currency && compareMoney(total, limit) < 0);
    if (callIds.length === 0 || unknown > 0 || !isUnder) return [];
    const rule = `autoUndo of ${tool}, under ${formatMoney(limit)}`;
    return [{ type: "undo.authorised", callIds, rule, until: toInstant(now + settings.approvalExpiry) }];
  });
}

function isOutOfOrder(call: TrackedCall, all: readonly TrackedCall[]): boolean {
  return all.some(
    ({ tool, at, fate, finishedAt = "" }) =>
      tool === call.tool && fate === "undone" && at < call.at && finishedAt > call.at,
  );
}

function requestFor(
  kind: CallsRequest["kind"],
  wanting: readonly TrackedCall[],
  all: readonly TrackedCall[],
): CallsRequest {
  const calls = wanting.map((tracked) => {
    const { fate, authority: _, finishedAt: __, ending: ___, detail, ...call } = tracked;
    if (fate === "failed") return { ...call, caution: `Its undo failed. ${detail}` };
    if (fate === "unknown") return { ...call, caution: `It is not known whether its undo took effect. ${detail}` };
    return kind === "undo" && isOutOfOrder(tracked, all) ? { ...call, caution: OUT_OF_ORDER } : call;
  });
  const what = `${describeTally(tally(calls))} by ${calls[0]?.agent.subject}`;
  return { kind, calls, title: kind === "undo" ? `Undo ${what}` : `Review ${what}, which Nightdesk cannot undo` };
}
