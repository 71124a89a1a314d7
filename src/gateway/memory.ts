import { v7 as timeOrderedId } from "uuid";
import type { SentStep as Step } from "../agents/guard/protocol.ts";
import { LIMITS } from "../agents/provenance/limits.ts";
import { isObject, listOf } from "../agents/values.ts";
import type { Json, JsonObject } from "../core/json.ts";

/** Within what the guard traces for one run, so that a long session is not held for its length. */
const MAX_STEPS = 400;
const MAX_BYTES = 3_000_000;

/** The latest results that the agent has read, for the guard to trace arguments to. */
export class Memory {
  readonly #id = timeOrderedId();
  readonly #kept: { readonly step: Step; readonly bytes: number }[] = [];
  #bytes = 0;

  get run(): { readonly id: string; readonly steps: readonly Step[] } {
    return { id: this.#id, steps: this.#kept.map(({ step }) => step) };
  }

  add(step: Step): void {
    // One that is too large to trace stays too large, so that the guard holds what follows it.
    const text = JSON.stringify(step);
    const kept = text.length > LIMITS.characters ? { ...step, args: {}, result: " ".repeat(LIMITS.characters) } : step;
    const bytes = Buffer.byteLength(kept === step ? text : JSON.stringify(kept));
    this.#kept.push({ step: kept, bytes });
    this.#bytes += bytes;
    if (this.#kept.length <= MAX_STEPS && this.#bytes <= MAX_BYTES) return;
    // Many go at once, because the guard reads every step again when the first one changes.
    while (this.#kept.length > 1 && (this.#kept.length > MAX_STEPS / 2 || this.#bytes > MAX_BYTES / 2)) {
      this.#bytes -= this.#kept.shift()?.bytes ?? 0;
    }
  }
}

/** A tool's result, a resource or a prompt in the form of a tool's result, less its images and other bytes. */
export function readablePart(result: object): JsonObject {
  const { content, contents, messages, structuredContent, isError } = result as JsonObject;
  const said = listOf(messages).map((message) => (isObject(message) ? (message.content ?? null) : null));
  const blocks = [...listOf(content), ...listOf(contents), ...said].filter(isObject).flatMap((block): Json[] => {
    const { text } = isObject(block.resource) ? block.resource : block;
    if (typeof text === "string") return [{ type: "text", text }];
    return block.type === "resource_link" ? [block] : [];
  });
  return {
    content: blocks,
    ...(structuredContent !== undefined && { structuredContent }),
    ...(isError && { isError }),
  };
}
