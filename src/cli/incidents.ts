import type { Command } from "commander";
import type { Incident, IncidentSummary } from "../incidents/incident.ts";
import type { Similar, TimelineEntry } from "../server/views.ts";
import { Client } from "./client.ts";
import { incidentTable } from "./incident-table.ts";
import { print, printJson } from "./output.ts";
import { idPath, type ListOptions, limitOption, type RemoteOptions, remoteCommand, showList } from "./remote.ts";

type ShowOptions = RemoteOptions & { readonly all?: boolean };

export function incidentPath(id: string): string {
  return idPath("incidents", id);
}

export function register(program: Command): void {
  remoteCommand(program, "incidents [id]", "list incidents, or show one")
    .alias("incident")
    .option("--open", "only open incidents")
    .addOption(limitOption())
    .option("--all", "for one incident, also what was ruled out and the routine events")
    .action(async (id: string | undefined, options: ListOptions & ShowOptions & { open?: boolean }) => {
      const client = await Client.connect(options);
      if (id !== undefined) return showIncident(client, id, options);
      const page = await client.first<IncidentSummary>(
        `/incidents${options.open ? "?status=open" : ""}`,
        options.limit,
      );
      showList(options, page, incidentTable, `No ${options.open ? "open " : ""}incidents.`);
    });
}

export async function showIncident(client: Client, id: string, { json, all }: ShowOptions): Promise<void> {
  const incident = await client.get<Incident>(incidentPath(id));
  if (json) return printJson(incident);
  const [{ incidentText }, timeline, similar] = await Promise.all([
    import("./incident-text.ts"),
    client.all<TimelineEntry>(`${incidentPath(id)}/events`),
    client.get<Similar>(`${incidentPath(id)}/similar`),
  ]);
  print(incidentText(incident, timeline, similar, all));
}
