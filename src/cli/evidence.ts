import type { Command } from "commander";
import { messageOf, Refusal } from "../core/errors.ts";
import type { Incident } from "../incidents/incident.ts";
import type { Evidence, Outcome } from "../investigate/evidence.ts";
import type { OwnSpan } from "../observe/records.ts";
import { Client } from "./client.ts";
import { evidenceText, outcomeText, queryText, waterfallText } from "./evidence-text.ts";
import { incidentPath } from "./incidents.ts";
import { dim } from "./output.ts";
import { idPath, type RemoteOptions, remoteCommand, show, showList } from "./remote.ts";

export function register(program: Command): void {
  remoteCommand(program, "evidence <id>", "show a piece of evidence with its query, or list what an incident cites")
    .option("--rerun", "run the query again, on the telemetry as it is now")
    .action(async (id: string, options: RemoteOptions & { rerun?: boolean }) => {
      const client = await Client.connect(options);
      const isIncident = /^\s*inc-/i.test(id);
      const ids = isIncident ? citedIn(await client.get<Incident>(incidentPath(id))) : [id];
      const items: Evidence[] = [];
      for (const one of ids) {
        const kept = await client.get<Evidence>(idPath("evidence", one));
        const outcome = options.rerun ? await client.post<Outcome<unknown>>(`/reads/${kept.read}`, kept.input) : null;
        items.push(outcome ? { ...kept, outcome, takenAt: new Date().toISOString() } : kept);
      }
      const hint = isIncident ? `\n\n${dim("See a result with: nightdesk evidence ID")}` : "";
      const toText = (): string => items.map(isIncident ? queryText : evidenceText).join("\n\n") + hint;
      showList(options, { items }, toText, "Nothing is cited yet.");
    });

  remoteCommand(program, "read <name> [input]", "run a query, such as series, spans, logs, changes or topology")
    .addHelpText(
      "after",
      "\nThe input is JSON, as `nightdesk evidence` shows it. Most reads need `from` and `to`.\nThe OpenAPI document lists them all, under /reads.",
    )
    .action(async (name: string, input: string | undefined, options: RemoteOptions) => {
      const outcome = await (await Client.connect(options)).post<Outcome<unknown>>(idPath("reads", name), parse(input));
      show(options, outcome, () => outcomeText(name.trim().toLowerCase(), outcome));
      if (outcome.kind === "failed") process.exitCode = 1;
    });

  remoteCommand(program, "trace <id>", "show Nightdesk's own trace of its work on an incident").action(
    async (id: string, options: RemoteOptions) => {
      const client = await Client.connect(options);
      const trace = await client.get<{ traceId: string; items: OwnSpan[] }>(`${incidentPath(id)}/trace`);
      const spans = trace.items.map((span) => ({ ...span, durationMs: span.end - span.start, failed: !!span.error }));
      show(options, trace, ({ traceId }) => `Trace ${traceId}\n${waterfallText(spans) || "No step has ended yet."}`);
    },
  );
}

function parse(input = "{}"): object {
  try {
    return JSON.parse(input);
  } catch (error) {
    throw new Refusal("invalid", `The input is not JSON (${messageOf(error)}). Put it in single quotes.`);
  }
}

function citedIn({ diagnosis, verification }: Incident): string[] {
  const { suspects = [], symptoms = [], ruledOut = [] } = diagnosis ?? {};
  const citing = [...suspects.flatMap(({ claims }) => claims), ...symptoms, ...ruledOut, verification];
  return [...new Set(citing.flatMap((one) => one?.evidence ?? []))];
}
