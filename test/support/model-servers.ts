// biome-ignore-all lint/suspicious/noExplicitAny: request bodies are checked here by hand, as a server would
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";

/** Loopback stand-ins for Gemini, Vertex and an OpenAI-compatible server. Each refuses what the real one would. */

export const MODEL_KEY = "stand-in-key-8c1f07d2";
export const VENDORS = ["google", "vertex", "openai"] as const;
export type Vendor = (typeof VENDORS)[number];

/** A request, in neither vendor's form. */
export interface Heard {
  model: string;
  /** The whole body, as sent. */
  raw: string;
  /** What the user's turns said. */
  prompt: string;
  tools: string[];
  /** The results of tool calls so far, oldest first. */
  results: { name: string; result: any }[];
}

export type Move =
  | { calls: [name: string, input: unknown][] }
  | { text: string; finish?: "cut" | "blocked" | "continuation" }
  | { status: number; message: string }
  | "hang";

export type Script = (heard: Heard) => Move;

class BadRequest extends Error {}

function demand(condition: unknown, message: string): asserts condition {
  if (!condition) throw new BadRequest(message);
}

const USAGE = { input: 1000, cached: 400, visible: 60, thinking: 40 };

function gemini(vendor: Vendor) {
  const signatures = new Map<string, string>();
  const path = vendor === "google" ? "/v1beta/models/" : "/v1/publishers/google/models/";
  return {
    hear(request: IncomingMessage, body: any): Omit<Heard, "raw"> {
      const [, model] = new RegExp(`^${path}([^:/]+):generateContent$`).exec(request.url ?? "") ?? [];
      demand(model, `no such path: ${request.url}`);
      demand(request.headers["x-goog-api-key"] === MODEL_KEY, "API key not valid");
      const { temperature, topP, topK, thinkingConfig, responseMimeType } = body.generationConfig;
      demand((temperature ?? topP ?? topK ?? thinkingConfig?.thinkingBudget) === undefined, "deprecated sampling");
      demand(!(body.tools && responseMimeType), "function calling with a JSON response is unsupported");
      demand(body.contents.at(-1).role === "user", "the last turn must be the user's");
      const declarations = body.tools?.[0].functionDeclarations ?? [];
      for (const { name } of declarations) demand(/^[A-Za-z_][\w.:-]{0,127}$/.test(name), `bad name ${name}`);

      const results: Heard["results"] = [];
      for (const [index, { parts }] of body.contents.entries()) {
        demand(parts.length > 0, "contents.parts must not be empty");
        const calls = parts.filter((part) => part.functionCall);
        if (calls.length === 0) continue;
        const sent = JSON.stringify(calls.map(({ functionCall: { name, args } }) => [name, args]));
        demand(
          signatures.get(calls[0].thoughtSignature) === `${model} ${sent}`,
          "missing or invalid thought_signature",
        );
        const answers = body.contents[index + 1].parts.flatMap((part) => part.functionResponse ?? []);
        demand(answers.length === calls.length, "each function call needs one response, in the next turn");
        for (const { name, response } of answers) {
          results.push({
            name,
            result: typeof response.content === "string" ? JSON.parse(response.content) : response,
          });
        }
      }
      const said = body.contents.filter(({ role }) => role === "user").flatMap(({ parts }) => parts);
      const prompt = said.flatMap((part) => part.text ?? []).join("\n");
      return { model, prompt, tools: declarations.map(({ name }) => name), results };
    },
    say(move: Exclude<Move, "hang" | { status: number }>, model: string) {
      const common = {
        // A withdrawn id is silently routed to its successor.
        modelVersion: model.replace("3.7-flash", "3.8-flash"),
        usageMetadata: {
          promptTokenCount: USAGE.input,
          cachedContentTokenCount: USAGE.cached,
          candidatesTokenCount: USAGE.visible,
          thoughtsTokenCount: USAGE.thinking,
        },
      };
      const reply = (parts: object[], ending: object) => ({
        ...common,
        candidates: [{ content: { role: "model", parts }, ...ending }],
      });
      if ("calls" in move) {
        // It looks like a secret, as real ones do, so that a careless redactor would break it.
        const thoughtSignature = `AIza${randomBytes(24).toString("hex")}`;
        signatures.set(thoughtSignature, `${model} ${JSON.stringify(move.calls)}`);
        const parts = move.calls.map(([name, args], index) => ({
          functionCall: { name, args },
          ...(index === 0 && { thoughtSignature }),
        }));
        return reply(parts, { finishReason: "STOP" });
      }
      if (move.finish === "blocked") return { ...common, promptFeedback: { blockReason: "PROHIBITED_CONTENT" } };
      const ending = {
        cut: { finishReason: "MAX_TOKENS" },
        continuation: { finishReason: "CONTINUATION", continuationToken: "more" },
      };
      return reply([{ text: move.text }], move.finish ? ending[move.finish] : { finishReason: "STOP" });
    },
  };
}

function openai() {
  let lastId = 0;
  return {
    hear(request: IncomingMessage, body: any): Omit<Heard, "raw"> {
      demand(request.url === "/v1/chat/completions", `no such path: ${request.url}`);
      demand(request.headers.authorization === `Bearer ${MODEL_KEY}`, "Incorrect API key");
      demand(body.max_tokens > 0, "the reply must be bounded");
      demand(!(body.tools && body.response_format), "response_format with tools can suppress tool calls");
      const tools = (body.tools ?? []).map((tool) => tool.function.name);
      for (const name of tools) demand(/^[\w-]{1,64}$/.test(name), `bad name ${name}`);
      const results: Heard["results"] = [];
      for (const [index, message] of body.messages.entries()) {
        for (const [offset, call] of (message.tool_calls ?? []).entries()) {
          const answer = body.messages[index + 1 + offset];
          demand(answer?.tool_call_id === call.id, "each tool call must be followed by its result");
          results.push({ name: call.function.name, result: JSON.parse(answer.content) });
        }
      }
      const prompt = body.messages.flatMap(({ role, content }) => (role === "user" ? content : [])).join("\n");
      return { model: body.model, prompt, tools, results };
    },
    say(move: Exclude<Move, "hang" | { status: number }>, model: string) {
      const asCall = ([name, input]: [string, unknown]) => ({
        id: `call_${++lastId}`,
        type: "function",
        function: { name, arguments: typeof input === "string" ? input : JSON.stringify(input) },
      });
      const choice =
        "calls" in move
          ? {
              message: { role: "assistant", content: null, tool_calls: move.calls.map(asCall) },
              finish_reason: "tool_calls",
            }
          : {
              message: { role: "assistant", content: move.text },
              finish_reason: !move.finish ? "stop" : move.finish === "blocked" ? "content_filter" : "length",
            };
      const usage = {
        prompt_tokens: USAGE.input,
        prompt_tokens_details: { cached_tokens: USAGE.cached },
        completion_tokens: USAGE.visible + USAGE.thinking,
        completion_tokens_details: { reasoning_tokens: USAGE.thinking },
      };
      return {
        id: "chatcmpl-1",
        model: model.replace("3.7-flash", "3.8-flash"),
        choices: [{ index: 0, ...choice }],
        usage,
      };
    },
  };
}

/** Answers by the script. The test fails if any request broke the vendor's contract. */
export async function startModelServer(vendor: Vendor, script: Script) {
  const wire = vendor === "openai" ? openai() : gemini(vendor);
  const heard: Heard[] = [];
  const violations: string[] = [];
  const server = createServer(async (request, response) => {
    const send = (status: number, body: object) =>
      response.writeHead(status, { "content-type": "application/json", "retry-after": "0" }).end(JSON.stringify(body));
    const fail = (code: number, message: string) => send(code, { error: { code, message, status: "ERROR" } });
    const raw = await text(request);
    try {
      const asked = { ...wire.hear(request, JSON.parse(raw)), raw };
      heard.push(asked);
      const move = stand.script(asked);
      if (move === "hang") return;
      if ("status" in move) fail(move.status, move.message);
      else send(200, wire.say(move, asked.model));
    } catch (error) {
      violations.push(String(error));
      fail(400, String(error));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
    expect(violations).toEqual([]);
  });

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const variables = {
    google: { GEMINI_API_KEY: MODEL_KEY, GOOGLE_GEMINI_BASE_URL: url },
    vertex: { GOOGLE_VERTEX_API_KEY: MODEL_KEY, GOOGLE_VERTEX_BASE_URL: url },
    openai: { OPENAI_API_KEY: MODEL_KEY, OPENAI_BASE_URL: `${url}/v1` },
  };
  const environment: Record<string, string> = { NIGHTDESK_MODEL: `${vendor}/gemini-3.7-flash`, ...variables[vendor] };
  const stand = { heard, script, environment };
  return stand;
}
