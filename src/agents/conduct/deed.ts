import type { LedgerEntry } from "../ledger/entry.ts";
import type { Arguments } from "./arguments.ts";
import type { SelectableCall } from "./conduct.ts";

/** As much of a ledger entry as is judged. */
export type JudgedCall = SelectableCall & Pick<LedgerEntry, "effect" | "outcome" | "authenticated">;

/** A call, ready for the rules. */
export interface Deed extends JudgedCall, Arguments {
  /** The guard kept it from running. It still shows what the agent is trying. */
  readonly stopped: boolean;
  /** It asks again for what just failed or was stopped, so it is no new evidence, except of a loop. */
  readonly retry: boolean;
}

/** One way in which a tool's calls can go wrong. It is given each of them, in order. */
export interface Rule {
  judge(deed: Deed): void;
}
