import type { SentStep } from "../agents/guard/protocol.ts";
import { isRecord } from "./guard.ts";

/** Pairs a conversation's tool calls with their results, as they are read in order. */
export class Steps {
  readonly all: SentStep[] = [];
  readonly #args = new Map<string, unknown>();

  called(callId: string, args: unknown): void {
    this.#args.set(callId, args);
  }

  answered(callId: string, tool: string, result: unknown): void {
    this.all.push({ callId, tool, args: namedArguments(this.#args.get(callId) ?? {}), result } as SentStep);
  }
}

export function namedArguments(input: unknown): object {
  return isRecord(input) ? input : { input };
}
