import type { ModelMessage, ToolResultPart } from "ai";
import type { z } from "zod";
import { messageOf } from "../../core/errors.ts";
import type { Json, JsonObject } from "../../core/json.ts";
import { type Redact, redactJson } from "../../core/redact.ts";
import { jsonSchemaOf, parseInput } from "../../core/schemas.ts";
import { unlessStopped } from "./abort.ts";
import { ModelFailure } from "./call.ts";
import type { Reply, ToolDeclaration } from "./exchange.ts";
import { fitTo } from "./fit.ts";
import type { Errand, Model } from "./model.ts";

export interface Tool extends ToolDeclaration {
  /** The input is as the model sent it, unchecked. What this throws, the model is told. */
  run(input: unknown): Promise<Json>;
}

export interface Question<Answer> extends Errand {
  /** Nightdesk's own words. Telemetry and what people typed belong in `prompt`. */
  readonly instructions: string;
  /** Each field is bounded separately. */
  readonly prompt: JsonObject;
  readonly tools: readonly Tool[];
  /** An object. */
  readonly answer: z.ZodType<Answer>;
  /** Go to the stronger model, if there is one. */
  readonly strong?: boolean;
}

export interface Answered<Answer> {
  readonly answer: Answer;
  /** The version that replied. */
  readonly model: string;
}

const SUBMIT = "submit";
const MOST = { turnsWithTools: 8, callsPerTurn: 8, resultCharacters: 6000, promptFieldCharacters: 16_000 };

/**
 * Lets the model call tools until it answers; an invalid answer gets one retry. This is the one exit to a model:
 * all that is not the model's own turn is redacted, and then cut to size, here.
 */
export async function converse<Answer>(
  model: Model,
  question: Question<Answer>,
  redact: Redact,
): Promise<Answered<Answer>> {
  const outgoing = (value: Json, most: number): Json => fitTo(redactJson(value, redact), most);
  const format = jsonSchemaOf(question.answer);
  const submit = { name: SUBMIT, description: "Give your final answer.", parameters: format };
  const tools = [...question.tools, submit].map(({ name, description, parameters }) => ({
    name,
    description: redact(description),
    parameters: JSON.parse(JSON.stringify(parameters, (_, one) => (typeof one === "string" ? redact(one) : one))),
  }));
  const prompt = Object.entries(question.prompt).map(
    ([title, value]) => `${title}: ${JSON.stringify(outgoing(value, MOST.promptFieldCharacters))}`,
  );
  const messages: ModelMessage[] = [{ role: "user", content: prompt.join("\n\n") }];
  const instructions = redact(question.instructions);

  for (let turn = 0, retried = false; ; turn += 1) {
    const mustAnswer = retried || question.tools.length === 0 || turn >= MOST.turnsWithTools;
    if (mustAnswer && !retried) {
      messages.push({ role: "user", content: "Answer now, with one JSON object and nothing else." });
    }
    const reply = await model.call({ instructions, messages, offer: mustAnswer ? { format } : { tools } }, question);
    const submitted = reply.calls.find(({ name }) => name === SUBMIT);
    let complaint: string | undefined;
    if (submitted || mustAnswer || reply.calls.length === 0) {
      try {
        return { answer: parseInput(question.answer, submitted?.input ?? jsonIn(reply.text)), model: reply.model };
      } catch (error) {
        complaint = redact(messageOf(error)).slice(0, 1000);
        if (retried) throw new ModelFailure(`its answer was invalid twice (${complaint.slice(0, 200)})`);
        retried = true;
      }
    }

    const results: ToolResultPart[] = [];
    for (const [index, call] of reply.calls.entries()) {
      const result = complaint
        ? { error: "The answer was not accepted." }
        : await unlessStopped(question.signal, () => run(call, index, question.tools));
      const output = { type: "text", value: JSON.stringify(outgoing(result, MOST.resultCharacters)) } as const;
      results.push({ type: "tool-result", toolCallId: call.id, toolName: call.name, output });
    }
    messages.push(...reply.turn, ...(results.length > 0 ? [{ role: "tool" as const, content: results }] : []));
    if (complaint) {
      const content = `Your answer was invalid: ${complaint}. Answer again, with one JSON object and nothing else.`;
      messages.push({ role: "user", content });
    }
  }
}

async function run({ name, input }: Reply["calls"][number], index: number, tools: readonly Tool[]): Promise<Json> {
  const tool = tools.find((one) => one.name === name);
  if (!tool) return { error: "There is no such tool." };
  if (index >= MOST.callsPerTurn) return { error: `Not run: make at most ${MOST.callsPerTurn} calls at a time.` };
  return tool.run(input).catch((error) => ({ error: messageOf(error) }));
}

/** Small models wrap their JSON in a fence, or think aloud before it. */
function jsonIn(text: string): unknown {
  const spoken = text.split("</think>").at(-1) ?? "";
  try {
    return JSON.parse(spoken.slice(spoken.indexOf("{"), spoken.lastIndexOf("}") + 1));
  } catch {
    throw new Error("it was not a JSON object");
  }
}
