import { eachInTurns } from "../../core/turns.ts";
import { overriding, type Series, type Source } from "../../sources/source.ts";

/** How the GenAI conventions, the AI SDK, ADK and OpenLLMetry name the spans of a run, a tool call or a model call. */
const AGENT_SPAN =
  /^(invoke_agent|invoke_workflow|create_agent|execute_tool|chat|text_completion|generate_content|embeddings|invocation|agent_run|call_llm)( |$)|^ai\.[a-z]+[A-Z]|\.(workflow|task|agent|tool|chat)$/;

/**
 * The source as service detection and ranking see it. A run's length and steps depend on its task, so they say nothing
 * about a service's health, and conduct is judged from the ledger. What agents ask of services stays, and so do the
 * failures of a model's provider.
 */
export function withoutAgentWork<Inner extends Source>(source: Inner): Inner {
  return overriding(source, {
    async series(query) {
      const reading = await source.series(query);
      const items: Series[] = [];
      await eachInTurns(reading.items, (series) => items.push(...asServiceSeries(series)));
      return { ...reading, items };
    },
  });
}

const MODEL_SPAN = /^(chat|text_completion|generate_content|embeddings) |\.chat$/;
const COUNTS = new Set(["count", "errors", "ownErrors", "unanswered"]);

export function isModelCall({ name }: Pick<Series, "name">): boolean {
  return MODEL_SPAN.test(name);
}

function asServiceSeries(series: Series): Series[] {
  const { family, name, detail, values } = series;
  if (family === "steps") return AGENT_SPAN.test(name) || AGENT_SPAN.test(detail) ? [] : [series];
  if (family === "logs" || family === "metrics" || !AGENT_SPAN.test(name)) return [series];
  if (!isModelCall(series)) return [];
  const untimed = Object.entries(values).map(([measure, all]) => [
    measure,
    COUNTS.has(measure) ? all : all.map(() => null),
  ]);
  return [{ ...series, values: Object.fromEntries(untimed) }];
}
