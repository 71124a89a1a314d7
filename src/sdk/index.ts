export type { Fallback, Verdict } from "../agents/guard/protocol.ts";
export { guardTools } from "./ai.ts";
export { CallDenied, Guard, type GuardedCall, type GuardOptions, type Run, type WrapOptions } from "./guard.ts";
