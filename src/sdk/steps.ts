import type { CheckRequest } from "../agents/guard/protocol.ts";
import { isRecord } from "./guard.ts";

type Step = NonNullable<CheckRequest["steps"]>[number];

/** Pairs a conversation's tool calls with their results, as they are read in order. */
export class Steps {
  readonly all: Step[] = [];
  readonly #args = new Map<string, unknown>();

  called(callId: string, args: unknown): void {
    this.#args.set(callId, args);
  }

  answered(callId: string, tool: string, result: unknown): void {
    this.all.push({ callId, tool, args: namedArguments(this.#args.get(callId) ?? {}), result } as Step);
  }
}

export function namedArguments(input: unknown): object {
  return isRecord(input) ? input : { input };
}
