import {
  APICallError,
  generateText,
  jsonSchema,
  type LanguageModel,
  type ModelMessage,
  Output,
  RetryError,
  type ToolSet,
} from "ai";
import { messageOf } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import type { ModelCall } from "./call.ts";

export interface ToolDeclaration {
  readonly name: string;
  readonly description: string;
  /** JSON Schema. */
  readonly parameters: JsonObject;
}

export interface Request {
  readonly instructions: string;
  readonly messages: readonly ModelMessage[];
  /** Either tools to call, or the JSON Schema that the reply's text must follow. Not every server takes both. */
  readonly offer: { readonly tools: readonly ToolDeclaration[] } | { readonly format: JsonObject };
}

export interface Reply {
  readonly text: string;
  readonly calls: readonly { readonly id: string; readonly name: string; readonly input: unknown }[];
  /** The model's turn, to send back untouched: it carries Gemini's thought signatures. */
  readonly turn: readonly ModelMessage[];
}

export type Usage = Pick<ModelCall, "inputTokens" | "cachedTokens" | "outputTokens">;

export type Exchange = { readonly model?: string; readonly usage?: Usage } & (
  | { readonly reply: Reply; readonly failure?: undefined }
  /** `down` is false when the model answered, and it was this reply that was blocked or cut. */
  | { readonly reply?: undefined; readonly failure: string; readonly down: boolean }
);

const NOTHING: Usage = { inputTokens: 0, cachedTokens: 0, outputTokens: 0 };

// The SDK prints its warnings to standard output, where they would corrupt `--json`.
globalThis.AI_SDK_LOG_WARNINGS = false;

/** One request through the SDK, which retries a 429 or a 5xx twice. Never throws. */
export async function exchange(
  model: LanguageModel,
  { instructions, messages, offer }: Request,
  maxOutputTokens: number,
  abortSignal: AbortSignal,
): Promise<Exchange> {
  try {
    const { text, toolCalls, usage, response, finishReason, rawFinishReason } = await generateText({
      model,
      system: instructions,
      messages: [...messages],
      maxOutputTokens,
      abortSignal,
      ...("tools" in offer ? { tools: toolSetOf(offer.tools) } : { output: unparsedJson(offer.format) }),
    });
    const { inputTokens, outputTokens = 0, inputTokenDetails } = usage;
    const counted = {
      model: (response.body as { modelVersion?: string } | undefined)?.modelVersion ?? response.modelId,
      usage: inputTokens
        ? { inputTokens, outputTokens, cachedTokens: Math.min(inputTokenDetails.cacheReadTokens ?? 0, inputTokens) }
        : undefined,
    };
    if (finishReason === "length" || finishReason === "content-filter" || rawFinishReason === "CONTINUATION") {
      const what = finishReason === "content-filter" ? "blocked" : "cut short";
      return { ...counted, failure: `the reply was ${what} (${rawFinishReason})`, down: false };
    }
    const calls = toolCalls.map(({ toolCallId, toolName, input }) => ({ id: toolCallId, name: toolName, input }));
    return { ...counted, reply: { text, calls, turn: response.messages.filter(({ role }) => role === "assistant") } };
  } catch (thrown) {
    const error = RetryError.isInstance(thrown) ? thrown.lastError : thrown;
    if (!APICallError.isInstance(error)) return { failure: messageOf(error), down: true };
    // A request that was refused, or never arrived, is not billed.
    const { statusCode, message } = error;
    const usage = statusCode === 200 ? undefined : NOTHING;
    return { usage, failure: statusCode ? `HTTP ${statusCode}, ${message}` : message, down: true };
  }
}

/** With no `execute`, the SDK hands the calls back and runs nothing. */
function toolSetOf(tools: readonly ToolDeclaration[]): ToolSet {
  return Object.fromEntries(
    tools.map(({ name, description, parameters }) => [name, { description, inputSchema: jsonSchema(parameters) }]),
  );
}

/** The SDK's own parsing throws on bad JSON, and the call's usage would be lost with it. */
function unparsedJson(schema: JsonObject): ReturnType<typeof Output.text> {
  return { ...Output.text(), responseFormat: Promise.resolve({ type: "json", name: "answer", schema }) };
}
