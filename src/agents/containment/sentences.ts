import { plural } from "../../core/format.ts";
import { formatMoney } from "../../core/money.ts";
import type { Containment, ContainmentEvent, SuspectCall } from "./containment.ts";
import { describeTally, tally } from "./exposure.ts";

export function describeCall({ tool, args, value }: Pick<SuspectCall, "tool" | "args" | "value">): string {
  return `${tool}(${args ? JSON.stringify(args) : "arguments unknown"})${value ? `, ${formatMoney(value)}` : ""}`;
}

export function describeContainment(event: ContainmentEvent, { calls }: Containment): string {
  const callOf = (callId: string): string => {
    const call = calls.find(({ id }) => id === callId);
    return call ? describeCall(call) : callId;
  };
  switch (event.type) {
    case "containment.paused":
      return `Pausing ${event.agent.subject}, as the policy does for a severe incident. ${event.reason}`;
    case "containment.standing":
      return event.summary;
    case "containment.suspected": {
      const reversible = event.calls.filter(({ undo }) => undo).length;
      return `Suspect, and already run: ${describeTally(tally(event.calls))}. ${reversible || "None"} can be undone.`;
    }
    case "containment.prevented":
      return `Stopped by the guard so far: ${describeTally(event.prevented)}.`;
    case "undo.authorised":
      return `Undoing ${plural(event.callIds.length, "call")} unasked, by the rule "${event.rule}".`;
    case "undo.started":
      return `Undoing ${callOf(event.callId)}.`;
    case "undo.finished": {
      const how = { done: "Undid", failed: "Failed to undo", refused: "Did not undo", unknown: "May not have undone" };
      return `${how[event.outcome.kind]} ${callOf(event.callId)}. ${event.outcome.detail}`;
    }
  }
}
