import { messageOf, Refusal, type RefusalKind } from "../core/errors.ts";
import { red } from "./output.ts";

const EXIT_CODES: Readonly<Record<RefusalKind, number>> = {
  invalid: 1,
  conflict: 1,
  "too-large": 1,
  unauthenticated: 3,
  forbidden: 3,
  "not-found": 4,
  "too-fast": 5,
  busy: 5,
};
const OWN_FAULT = 70;

export const EXIT_HELP = `Exit codes:
  0   done; diagnose and replay exit 0 whatever they find
  1   wrong input, no longer possible, or a failed check or policy case
  3   not signed in, or not allowed
  4   no such thing
  5   the server is unreachable or busy; trying again may work
  70  a fault in Nightdesk itself`;

export function exitCodeOf(error: unknown): number {
  return error instanceof Refusal ? EXIT_CODES[error.kind] : OWN_FAULT;
}

export function explain(error: unknown): string {
  if (error instanceof Refusal) return `${red("error:")} ${error.message}`;
  const more = process.env.NIGHTDESK_DEBUG
    ? (error as Error).stack
    : "Nightdesk did not expect this. To report it, run it again with NIGHTDESK_DEBUG=1.";
  return `${red("error:")} ${messageOf(error)}\n${more}`;
}
