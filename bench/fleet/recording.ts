import { gzipSync } from "node:zlib";
import { entryOf } from "../../src/core/maps.ts";
import { type Attributes, exportLine, type Item, keyValues, nanos } from "../outages/otlp.ts";
import type { Episode, Run } from "./episode.ts";

const KINDS = { internal: 1, server: 2, client: 3 };

interface Span {
  readonly service: string;
  readonly name: string;
  readonly kind: keyof typeof KINDS;
  readonly from: number;
  readonly to: number;
  readonly parent?: string;
  readonly failed?: boolean;
  readonly attributes?: Attributes;
}

/** An episode as gzipped OTLP/JSON lines in the GenAI conventions, a run to a line. It says nothing of the fault. */
export function recordingOf({ runs }: Episode): Buffer {
  const resources = new Map<string, Attributes>();
  const lines = runs.toSorted((a, b) => a.start - b.start).map((run) => exportLine("traces", spansOf(run, resources)));
  return gzipSync(`${lines.join("\n")}\n`, { level: 1 });
}

function spansOf({ agent, id, start, calls }: Run, resources: Map<string, Attributes>): Item[] {
  const items: Item[] = [];
  const add = ({ service, name, kind, from, to, parent, failed, attributes = {} }: Span): string => {
    const spanId = id.slice(0, 10) + (items.length + 1).toString(16).padStart(6, "0");
    const json = {
      ...{ traceId: id, spanId, parentSpanId: parent, name, kind: KINDS[kind] },
      ...{ startTimeUnixNano: nanos(from), endTimeUnixNano: nanos(to), attributes: keyValues(attributes) },
      status: failed ? { code: 2 } : undefined,
    };
    items.push({ resource: entryOf(resources, service, () => ({ "service.name": service })), json });
    return spanId;
  };
  const own = (operation: string, target: string, attributes: Attributes = {}) => ({
    service: agent,
    name: `${operation} ${target}`,
    attributes: { "gen_ai.operation.name": operation, "gen_ai.agent.name": agent, ...attributes },
  });
  const end = Math.max(...calls.map(({ time, durationMs }) => time + durationMs));
  const root = add({ ...own("invoke_agent", agent), kind: "internal", from: start, to: end });
  let free = start;
  for (const { tool, args, time, durationMs, failed, tokens, service } of calls) {
    if (tokens) {
      const model = { "gen_ai.provider.name": "openai", "gen_ai.request.model": "gpt-4o-mini" };
      const usage = { "gen_ai.usage.input_tokens": tokens, "gen_ai.usage.output_tokens": 60 };
      add({
        ...own("chat", "gpt-4o-mini", { ...model, ...usage }),
        kind: "client",
        from: free,
        to: time,
        parent: root,
      });
    }
    free = time + durationMs;
    const during = { from: time, to: free, failed };
    const facts = { "gen_ai.tool.name": tool, "gen_ai.tool.call.arguments": JSON.stringify(args) };
    const call = add({ ...own("execute_tool", tool, facts), kind: "internal", ...during, parent: root });
    if (!service) continue;
    const client = add({ service: agent, name: "POST", kind: "client", ...during, parent: call });
    add({ service, name: `POST /${tool}`, kind: "server", ...during, from: time + 0.5, parent: client });
  }
  return items;
}
