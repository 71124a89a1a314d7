import type { Json, JsonObject } from "../../core/json.ts";
import { decoded, isObject } from "../values.ts";

/** A "frame" is a workflow or a step. It is no activity itself, but may carry the user's request. */
export type Role = "tool" | "model" | "agent" | "frame";

/** The first row that matches gives a span its role. */
const ROLES: readonly (readonly [attribute: string, value: RegExp, role: Role])[] = [
  // ADK's summary of parallel calls, each of which has its own span.
  ["gen_ai.tool.name", /^\(merged tools\)$/, "frame"],
  ["gen_ai.operation.name", /^execute_tool$/, "tool"],
  ["gen_ai.operation.name", /^invoke_agent$/, "agent"],
  ["gen_ai.operation.name", /^(chat|generate_content|text_completion|embeddings)$/, "model"],
  ["openinference.span.kind", /^tool$/i, "tool"],
  ["openinference.span.kind", /^agent$/i, "agent"],
  ["openinference.span.kind", /^(llm|embedding)$/i, "model"],
  ["traceloop.span.kind", /^tool$/, "tool"],
  ["traceloop.span.kind", /^agent$/, "agent"],
  ["llm.request.type", /./, "model"],
  ["ai.operationId", /^ai\.toolCall$/, "tool"],
  ["ai.operationId", /\.do(Generate|Stream|Embed)$/, "model"],
  ["ai.operationId", /^ai\.(generate|stream)(Text|Object)$/, "agent"],
  // ADK's tool spans carry the model's attributes too, so this order matters.
  ["gcp.vertex.agent.tool_call_args", /./, "tool"],
  ["gcp.vertex.agent.llm_request", /./, "model"],
];

export function roleOf(attributes: JsonObject): Role {
  const matches = ([attribute, value]: (typeof ROLES)[number]): boolean => {
    const found = attributes[attribute];
    return typeof found === "string" && value.test(found);
  };
  return ROLES.find(matches)?.[2] ?? "frame";
}

/** An attribute, or an attribute and a path into the JSON that it holds. */
type Place = string | readonly [attribute: string, ...path: string[]];

const ADK_REQUEST = "gcp.vertex.agent.llm_request";
const ADK_USAGE = ["gcp.vertex.agent.llm_response", "usageMetadata"] as const;

/** Where each vocabulary keeps a fact. A span may speak two of them: the first place that is filled counts. */
const PLACES = {
  agent: ["gen_ai.agent.name", "agent.name", "ai.telemetry.functionId", "gen_ai.agent.id"],
  entity: ["traceloop.entity.name"],
  tool: ["gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name"],
  description: ["gen_ai.tool.description", "tool.description"],
  guardCallId: ["nightdesk.call.id"],
  callId: ["gen_ai.tool.call.id", "tool.id", "ai.toolCall.id"],
  args: ["gen_ai.tool.call.arguments", "ai.toolCall.args", "input.value"],
  adkArgs: ["gcp.vertex.agent.tool_call_args"],
  wrappedArgs: ["traceloop.entity.input"],
  result: [
    "gen_ai.tool.call.result",
    "ai.toolCall.result",
    "output.value",
    "traceloop.entity.output",
    "gcp.vertex.agent.tool_response",
  ],
  messages: ["gen_ai.input.messages", "ai.prompt.messages", "ai.prompt", ADK_REQUEST],
  input: ["input.value", "traceloop.entity.input"],
  instructions: [
    "gen_ai.system_instructions",
    ["ai.prompt", "system"],
    ["ai.prompt", "instructions"],
    [ADK_REQUEST, "config", "systemInstruction"],
    [ADK_REQUEST, "config", "system_instruction"],
  ],
  model: ["gen_ai.response.model", "ai.response.model", "llm.model_name", "gen_ai.request.model", "ai.model.id"],
  provider: ["gen_ai.provider.name", "llm.provider", "ai.model.provider", "gen_ai.system", "llm.system"],
  responseId: ["gen_ai.response.id", "ai.response.id"],
  inputTokens: [
    "gen_ai.usage.input_tokens",
    "gen_ai.usage.prompt_tokens",
    "llm.token_count.prompt",
    "ai.usage.inputTokens",
    "ai.usage.promptTokens",
  ],
  outputTokens: [
    "gen_ai.usage.output_tokens",
    "gen_ai.usage.completion_tokens",
    "llm.token_count.completion",
    "ai.usage.outputTokens",
    "ai.usage.completionTokens",
  ],
  cachedTokens: [
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_read_input_tokens",
    "llm.token_count.prompt_details.cache_read",
    "ai.usage.cachedInputTokens",
    "ai.usage.inputTokenDetails.cacheReadTokens",
    [...ADK_USAGE, "cachedContentTokenCount"],
    ["gcp.vertex.agent.llm_response", "usage_metadata", "cached_content_token_count"],
  ],
  reasoningTokens: [
    "gen_ai.usage.reasoning.output_tokens",
    "gen_ai.usage.reasoning_tokens",
    "llm.token_count.completion_details.reasoning",
    "ai.usage.reasoningTokens",
    "ai.usage.outputTokenDetails.reasoningTokens",
  ],
  adkAnswerTokens: [
    [...ADK_USAGE, "candidatesTokenCount"],
    ["gcp.vertex.agent.llm_response", "usage_metadata", "candidates_token_count"],
  ],
  adkThoughtTokens: [
    [...ADK_USAGE, "thoughtsTokenCount"],
    ["gcp.vertex.agent.llm_response", "usage_metadata", "thoughts_token_count"],
  ],
} as const satisfies Record<string, readonly Place[]>;

export type Fact = keyof typeof PLACES;

function valueAt(attributes: JsonObject, place: Place): Json | undefined {
  if (typeof place === "string") return attributes[place];
  const [attribute, ...path] = place;
  return path.reduce((value, key) => (isObject(value) ? value[key] : undefined), decoded(attributes[attribute]));
}

export function factOf(attributes: JsonObject, fact: Fact): Json | undefined {
  for (const place of PLACES[fact]) {
    const value = valueAt(attributes, place);
    if (value !== undefined && value !== null && value !== "") return value;
  }
  return undefined;
}

export function textOf(attributes: JsonObject, fact: Fact): string | undefined {
  const value = factOf(attributes, fact);
  return typeof value === "string" || typeof value === "number" ? String(value) : undefined;
}

/** Some libraries send counts as strings. */
export function countOf(attributes: JsonObject, fact: Fact): number | undefined {
  const count = Number(textOf(attributes, fact));
  return Number.isSafeInteger(count) && count >= 0 ? count : undefined;
}
