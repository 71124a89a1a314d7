import type { Command } from "commander";
import type { Incident, IncidentSummary } from "../incidents/incident.ts";
import type { Page, Similar, TimelineEntry } from "../server/views.ts";
import { Client } from "./client.ts";
import { incidentTable, incidentText } from "./incident-text.ts";
import { dim, print, printJson } from "./output.ts";
import { type RemoteOptions, remoteCommand } from "./remote.ts";

export function incidentPath(id: string): string {
  return `/incidents/${encodeURIComponent(id.trim().toLowerCase())}`;
}

export function register(program: Command): void {
  remoteCommand(program, "incidents [id]", "list incidents, or show one")
    .option("--open", "only open incidents")
    .option("--limit <n>", "how many to list", "20")
    .action(async (id: string | undefined, options: RemoteOptions & { open?: boolean; limit: string }) => {
      const client = await Client.connect(options);
      if (id !== undefined) return showIncident(client, id, options);
      const query = new URLSearchParams({ limit: options.limit, ...(options.open && { status: "open" }) });
      const page = await client.get<Page<IncidentSummary>>(`/incidents?${query}`);
      if (options.json) return printJson(page);
      print(page.items.length > 0 ? incidentTable(page.items) : `No ${options.open ? "open " : ""}incidents.`);
      if (page.nextCursor) print(dim("There are older ones. Raise --limit to see them."));
    });

  const control = (name: string, argument: string, description: string, toBody: (value?: string) => object): void => {
    remoteCommand(program, `${name} <id> ${argument}`.trim(), description).action(async function (this: Command) {
      const [id = "", value] = this.args;
      const options = this.opts<RemoteOptions>();
      const client = await Client.connect(options);
      const incident = await client.post<Incident>(`${incidentPath(id)}/${name}`, toBody(value));
      if (options.json) printJson(incident);
      else print(incidentTable([incident]));
    });
  };
  control("acknowledge", "", "say that you are on an incident", () => ({}));
  control("assign", "[person]", "assign an incident, or with no name unassign it", (person) => ({
    assignee: person ?? null,
  }));
  control("snooze", "<length>", 'snooze an incident for a time such as "2h", or wake it with "off"', (length) => ({
    for: length === "off" ? null : length,
  }));
  control("close", "[note]", "close an incident without proof of recovery", (note) => ({ note }));
  control("expected", "[note]", "close an incident, and make its new level the baseline", (note) => ({ note }));
}

export async function showIncident(client: Client, id: string, { json }: RemoteOptions): Promise<void> {
  const incident = await client.get<Incident>(incidentPath(id));
  if (json) return printJson(incident);
  const timeline = await client.all<TimelineEntry>(`${incidentPath(id)}/events`);
  print(incidentText(incident, timeline, await client.get<Similar>(`${incidentPath(id)}/similar`)));
}
