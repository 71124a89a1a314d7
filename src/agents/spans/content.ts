import type { Json, JsonObject } from "../../core/json.ts";
import { decoded, isObject, leavesOf, listOf } from "../values.ts";
import type { Prompt, Tokens } from "./activity.ts";
import { countOf, factOf } from "./vocabularies.ts";

function named(value: Json | undefined): JsonObject | undefined {
  if (value === undefined || isObject(value)) return value;
  // JSON that was cut short says nothing reliable.
  return typeof value === "string" && /^\s*[[{]/.test(value) ? undefined : { input: value };
}

/** OpenLLMetry records `{args, kwargs}`. Positional arguments have no names, so their positions stand in. */
function unwrapped(input: Json | undefined): JsonObject | undefined {
  if (!isObject(input) || !("args" in input || "kwargs" in input)) return named(input);
  const positional = listOf(input.args);
  const [only] = positional;
  return {
    ...(positional.length === 1 && isObject(only) ? only : Object.fromEntries(positional.entries())),
    ...(isObject(input.kwargs) ? input.kwargs : {}),
  };
}

export function argumentsOf(attributes: JsonObject): JsonObject | undefined {
  const args = factOf(attributes, "args");
  if (args !== undefined) return named(decoded(args));
  const adkArgs = factOf(attributes, "adkArgs");
  // With content switched off, ADK writes "{}" for the arguments and the result alike.
  if (adkArgs === "{}" && resultOf(attributes) === undefined) return undefined;
  return adkArgs === undefined ? unwrapped(decoded(factOf(attributes, "wrappedArgs"))) : named(decoded(adkArgs));
}

export function resultOf(attributes: JsonObject): Json | undefined {
  const result = factOf(attributes, "result");
  const value = result === "{}" ? undefined : decoded(result);
  // OpenInference records ADK's whole function response.
  const enveloped = isObject(value) && "response" in value && value.name === factOf(attributes, "tool");
  return enveloped ? value.response : value;
}

/** MCP reports a tool's failure in `isError`, and ADK in `error`, on a span whose status is fine. */
export function reportsFailure(result: Json | undefined): boolean {
  if (!isObject(result)) return false;
  return result.isError === true || result.is_error === true || result.status === "error" || Boolean(result.error);
}

export function tokensOf(attributes: JsonObject): Tokens {
  const output = countOf(attributes, "outputTokens");
  const thoughts = countOf(attributes, "adkThoughtTokens");
  const input = countOf(attributes, "inputTokens");
  const cached = countOf(attributes, "cachedTokens");
  return {
    // A part cannot exceed the whole, so this provider reported only the tokens that were not cached.
    input: input !== undefined && cached !== undefined && cached > input ? input + cached : input,
    // Only ADK leaves thinking out of the output.
    output: thoughts === undefined ? output : (countOf(attributes, "adkAnswerTokens") ?? output ?? 0) + thoughts,
    cached,
    reasoning: countOf(attributes, "reasoningTokens") ?? thoughts,
  };
}

/** Text parts only. Some providers return tool results in the user's role, and those are not the user's words. */
function textsIn(content: Json | undefined): string[] {
  const whole = isObject(content) ? (content.parts ?? content.content ?? content.text) : content;
  const parts = typeof whole === "string" ? decoded(whole) : whole;
  if (typeof whole === "string" && !listOf(parts).some(isObject)) return [whole];
  return listOf(parts).flatMap((part) => {
    const text = isObject(part) && (part.type ?? "text") === "text" ? (part.text ?? part.content) : part;
    return typeof text === "string" ? [text] : [];
  });
}

const NUMBERED_MESSAGE =
  /^(?:llm\.input_messages|gen_ai\.prompt)\.(\d+)\.(?:message\.)?(role|content|contents\.\d+\.message_content\.text)$/;

/** OpenInference and older OpenLLMetry spread the messages over numbered attributes. */
function numberedMessages(attributes: JsonObject): JsonObject[] {
  const messages = new Map<string, { role: Json; parts: string[] }>();
  for (const [key, value] of Object.entries(attributes)) {
    const [, position, part] = NUMBERED_MESSAGE.exec(key) ?? [];
    if (position === undefined) continue;
    const message = messages.get(position) ?? { role: "", parts: [] };
    messages.set(position, message);
    if (part === "role") message.role = value;
    else message.parts.push(...textsIn(value));
  }
  return [...messages.values()];
}

function messagesIn(value: Json | undefined): readonly JsonObject[] {
  if (isObject(value) && isObject(value.new_message)) return [value.new_message];
  const content = isObject(value) ? (value.messages ?? value.contents ?? value.prompt) : value;
  if (typeof content === "string" && !/^\s*[[{]/.test(content)) return [{ role: "user", content }];
  return listOf(content).filter((message): message is JsonObject => isObject(message) && "role" in message);
}

function joined(texts: readonly string[]): string | undefined {
  return texts.join("\n") || undefined;
}

export function promptOf(attributes: JsonObject): Prompt {
  const messages = [...messagesIn(decoded(factOf(attributes, "messages"))), ...numberedMessages(attributes)];
  const from = (...roles: Json[]): string[] =>
    messages.filter(({ role = "" }) => roles.includes(role)).flatMap(textsIn);
  const instructions = textsIn(factOf(attributes, "instructions"));
  return {
    request: joined(from("user", "human")),
    instructions: joined(instructions.length > 0 ? instructions : from("system", "developer")),
  };
}

/** What an agent or a workflow was started with, where that is a function's input and not a list of messages. */
export function inputOf(attributes: JsonObject): string | undefined {
  const input = decoded(factOf(attributes, "input"));
  if (input === undefined) return undefined;
  const messages = messagesIn(input);
  if (messages.length > 0) return promptOf({ "gen_ai.input.messages": messages }).request;
  return joined(leavesOf(input).map((leaf) => leaf.text));
}
