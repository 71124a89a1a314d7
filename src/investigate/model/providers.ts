import type { LanguageModel } from "ai";
import { Refusal } from "../../core/errors.ts";
import type { Environment, ModelName } from "./settings.ts";

const KEY_VARIABLES = {
  google: ["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"],
  vertex: ["GOOGLE_VERTEX_API_KEY"],
  openai: ["OPENAI_API_KEY"],
} as const;

function firstSet(environment: Environment, ...variables: readonly string[]): string | undefined {
  return variables.map((variable) => environment[variable]?.trim()).find(Boolean);
}

export function keysIn(environment: Environment): string[] {
  return Object.values(KEY_VARIABLES).flatMap((names) => names.flatMap((name) => firstSet(environment, name) ?? []));
}

/** The SDK follows Gemini's continuation tokens without limit, and every further request is billed. */
const withoutContinuation: typeof fetch = (url, request) =>
  JSON.parse(String(request?.body)).continuationToken === undefined
    ? fetch(url, request)
    : Promise.reject(new Error("the reply was cut short (CONTINUATION)"));

/** Loads the vendor's SDK. Throws a `Refusal` that names the variable to set when one is missing. */
export async function loadModel({ provider, id }: ModelName, environment: Environment): Promise<LanguageModel> {
  const apiKey = firstSet(environment, ...KEY_VARIABLES[provider]);
  const missing = (what: string): Refusal => new Refusal("invalid", `${provider}/${id} needs ${what}.`);
  const under = (variable: string, path: string): string | undefined =>
    firstSet(environment, variable)?.replace(/\/*$/, path);

  switch (provider) {
    case "google": {
      if (!apiKey) throw missing("GEMINI_API_KEY");
      const { createGoogleGenerativeAI } = await import("@ai-sdk/google");
      const baseURL = under("GOOGLE_GEMINI_BASE_URL", "/v1beta");
      return createGoogleGenerativeAI({ apiKey, baseURL, fetch: withoutContinuation })(id);
    }
    case "vertex": {
      const project = firstSet(environment, "GOOGLE_CLOUD_PROJECT", "GOOGLE_VERTEX_PROJECT");
      if (!apiKey && !project) throw missing("GOOGLE_CLOUD_PROJECT, or GOOGLE_VERTEX_API_KEY");
      const location = firstSet(environment, "GOOGLE_CLOUD_LOCATION", "GOOGLE_VERTEX_LOCATION") ?? "global";
      const { createVertex } = await import("@ai-sdk/google-vertex");
      const scope = apiKey ? "v1" : `v1beta1/projects/${project}/locations/${location}`;
      const baseURL = under("GOOGLE_VERTEX_BASE_URL", `/${scope}/publishers/google`);
      return createVertex({ apiKey, project, location, baseURL, fetch: withoutContinuation })(id);
    }
    case "openai": {
      const baseURL = firstSet(environment, "OPENAI_BASE_URL") ?? (apiKey && "https://api.openai.com/v1");
      if (!baseURL) throw missing("OPENAI_BASE_URL, such as http://localhost:11434/v1, or OPENAI_API_KEY");
      const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
      return createOpenAICompatible({
        name: "openai",
        baseURL,
        apiKey,
        supportsStructuredOutputs: true,
        // OpenAI's own reasoning models refuse `max_tokens`, which is the name that other servers know.
        transformRequestBody: ({ max_tokens, ...body }) => ({
          ...body,
          [new URL(baseURL).hostname === "api.openai.com" ? "max_completion_tokens" : "max_tokens"]: max_tokens,
        }),
      })(id);
    }
  }
}
