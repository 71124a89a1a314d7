import type { Command } from "commander";
import type { Incident } from "../incidents/incident.ts";
import type { Evidence } from "../investigate/evidence.ts";
import { Client } from "./client.ts";
import { incidentPath } from "./incidents.ts";
import { bold, dim, print, printJson } from "./output.ts";
import { type RemoteOptions, remoteCommand } from "./remote.ts";

export function register(program: Command): void {
  remoteCommand(
    program,
    "evidence <id>",
    "show the queries behind an incident's diagnosis, or one piece of evidence",
  ).action(async (given: string, options: RemoteOptions) => {
    const client = await Client.connect(options);
    const id = given.trim().toLowerCase();
    const ids = id.startsWith("inc-") ? citedIn(await client.get<Incident>(incidentPath(id))) : [id];
    const items = await Promise.all(ids.map((one) => client.get<Evidence>(`/evidence/${encodeURIComponent(one)}`)));
    if (options.json) printJson({ items });
    else print(items.map(evidenceText).join("\n\n") || "Nothing is cited yet.");
  });
}

function citedIn({ diagnosis, verification }: Incident): string[] {
  const { suspects = [], symptoms = [], ruledOut = [] } = diagnosis ?? {};
  const citing = [...suspects.flatMap(({ claims }) => claims), ...symptoms, ...ruledOut, verification];
  return [...new Set(citing.flatMap((one) => one?.evidence ?? []))];
}

function evidenceText({ id, read, input, outcome, queries = [] }: Evidence): string {
  const ending = outcome.kind === "failed" ? `failed: ${outcome.reason}` : outcome.kind;
  return [`${bold(id)}  ${read}, ${ending}`, dim(JSON.stringify(input)), ...queries].join("\n");
}
