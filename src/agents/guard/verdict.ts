import type { SubjectRef } from "../../core/subject.ts";
import type { Instant } from "../../core/time.ts";
import type { LedgerEntry } from "../ledger/entry.ts";
import type { GuardDecision } from "../reason.ts";
import { type Mode, settingsOf } from "../settings.ts";
import type { AgentsConfig } from "../state.ts";
import type { Effect } from "../tools.ts";
import type { Fallback, Verdict } from "./protocol.ts";

export function fallbackOf(agent: SubjectRef, effect: Effect, mode: Mode, { agents, guard }: AgentsConfig): Fallback {
  if (mode === "shadow") return { retryForMs: 0, decision: "allow" };
  const unreachable = settingsOf(agents, agent).unreachable ?? guard.unreachable;
  const goesOn = unreachable === "allow" || (unreachable === "allow-reads" && effect === "read");
  return { retryForMs: guard.retryFor, decision: goesOn ? "allow" : "deny" };
}

function instructionOf({ outcome, guard }: LedgerEntry): [GuardDecision, string] {
  if (outcome === "running") return ["allow", ""];
  const why = (guard?.reasons ?? []).filter(({ decision }) => decision !== "allow").map(({ message }) => message);
  if (outcome === "held") return ["hold", ["This call waits for a person's approval.", ...why].join(" ")];
  if (outcome === "blocked") {
    const lapse = guard?.lapse ? [guard.lapse] : [];
    return ["deny", ["Nightdesk denied this call, so it did not run.", ...lapse, ...why].join(" ")];
  }
  const spent = guard?.approvedBy !== undefined;
  return spent ? ["deny", "This call's approval has already been used, so it did not run again."] : ["allow", ""];
}

export function verdictOf(entry: LedgerEntry, fallback: Fallback, expiresAt?: Instant): Verdict {
  const { decision: ruling = "allow", enforced = false, reasons = [], approvalId } = entry.guard ?? {};
  const [decision, message] = instructionOf(entry);
  return { id: entry.id, decision, ruling, enforced, reasons, message, approvalId, expiresAt, fallback };
}
