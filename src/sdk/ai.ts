import { PassThrough } from "node:stream";
import { types } from "node:util";
import type { ModelMessage, ToolExecutionOptions, ToolSet } from "ai";
import { v7 as timeOrderedId } from "uuid";
import type { Guard, GuardedCall } from "./guard.ts";
import { namedArguments, Steps } from "./steps.ts";

/** The AI SDK has no id for a run, but passes the same last user message to each of its steps. */
const runIds = new WeakMap<ModelMessage, string>();

function runOf(messages: readonly ModelMessage[]): GuardedCall["run"] {
  const said = { user: [] as string[], system: [] as string[] };
  const steps = new Steps();
  for (const { role, content } of messages) {
    for (const part of typeof content === "string" ? [{ type: "text", text: content } as const] : content) {
      if (part.type === "text" && (role === "user" || role === "system")) said[role].push(part.text);
      if (part.type === "tool-call") steps.called(part.toolCallId, part.input);
      if (part.type === "tool-result" && "value" in part.output)
        steps.answered(part.toolCallId, part.toolName, part.output.value);
    }
  }
  const last = messages.findLast(({ role }) => role === "user");
  if (last && !runIds.has(last)) runIds.set(last, timeOrderedId());
  const [request, instructions] = [said.user, said.system].map((texts) => texts.join("\n") || undefined);
  return { id: last && runIds.get(last), request, instructions, steps: steps.all };
}

/** A tool may stream its output, and then the last part is its result. */
async function resultOf(output: unknown, onPart?: (part: unknown) => void): Promise<unknown> {
  if (typeof output !== "object" || output === null || !(Symbol.asyncIterator in output)) return output;
  let last: unknown;
  for await (last of output as AsyncIterable<unknown>) onPart?.(last);
  return last;
}

/** The same AI SDK tools, guarded. The model reads a denial as the tool's error. A tool with no `execute` is left as it is. */
export function guardTools<Tools extends Record<string, object>>(guard: Guard, tools: Tools): Tools {
  const all = Object.entries(tools as ToolSet);
  guard.introduce(all.map(([tool, { description }]) => ({ tool, description })));
  const guarded = all.map(([name, tool]) => {
    const { execute, description } = tool;
    if (!execute) return [name, tool];
    const run = (input: unknown, options: ToolExecutionOptions, onPart?: (part: unknown) => void): Promise<unknown> =>
      guard.call(
        {
          tool: name,
          description,
          args: namedArguments(input),
          run: runOf(options.messages),
          signal: options.abortSignal,
        },
        () => resultOf(execute.call(tool, input, options), onPart),
      );
    async function* stream(input: unknown, options: ToolExecutionOptions): AsyncGenerator<unknown> {
      const parts = new PassThrough({ objectMode: true });
      run(input, options, (part) => parts.write({ part })).then(
        () => parts.end(),
        (error) => parts.destroy(error),
      );
      for await (const { part } of parts) yield part;
    }
    return [name, { ...tool, execute: types.isGeneratorFunction(execute) ? stream : run }];
  });
  return Object.fromEntries(guarded);
}
