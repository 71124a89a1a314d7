import { describeCall } from "../agents/containment/sentences.ts";
import { describeSubject } from "../core/subject.ts";
import type { InboxApproval } from "./approval.ts";

export interface Detail {
  /** Empty for a remark on the line above. */
  readonly label: string;
  readonly text: string;
  readonly tone?: "aside" | "caution" | "danger";
}

/** What a person must read before deciding, in the terminal or in chat. */
export function detailsOf({ request, withheld }: InboxApproval): Detail[] {
  if (request.kind === "action") {
    const { proposal } = request;
    return [
      line("Target", describeSubject(proposal)),
      line("Call", proposal.preview),
      line("Exposure", proposal.exposure),
      proposal.undo ? line("Way back", proposal.undo.title) : line("Way back", "none", "danger"),
      ...(withheld ? [line("Why ask", withheld)] : []),
    ];
  }
  if (request.kind === "finding")
    return [line("Says", request.summary), line("Effect", "It is recorded as accepted. Nothing runs.")];
  if (request.kind === "call") {
    return [
      line("Agent", describeSubject(request.agent)),
      line("Call", describeCall(request)),
      request.userRequest === undefined ? line("Request", "not seen", "aside") : line("Request", request.userRequest),
      ...request.reasons.flatMap(({ message, source }) => [
        line("Held as", message),
        ...(source ? [line("", `> ${source.excerpt}`, "aside")] : []),
      ]),
    ];
  }
  return request.calls.flatMap((call) => [
    line(call.id, describeCall(call)),
    ...(request.kind === "undo" ? [line("", `undo: ${call.undo?.preview}`, "aside")] : []),
    ...(call.caution ? [line("", call.caution, "caution")] : []),
  ]);
}

function line(label: string, text: string, tone?: Detail["tone"]): Detail {
  return { label, text, tone };
}
