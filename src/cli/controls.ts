import type { Command } from "commander";
import type { Incident } from "../incidents/incident.ts";
import { Client } from "./client.ts";
import { incidentTable } from "./incident-table.ts";
import { incidentPath } from "./incidents.ts";
import { type RemoteOptions, remoteCommand, show } from "./remote.ts";
import { localTime } from "./time-text.ts";

export function register(program: Command): void {
  const control = (
    usage: string,
    description: string,
    toBody: (value?: string) => object,
    outcome: (incident: Incident) => string,
  ): Command =>
    remoteCommand(program, usage, description).action(async function (this: Command) {
      const [id = "", value] = this.args;
      const options = this.opts<RemoteOptions>();
      const client = await Client.connect(options);
      const incident = await client.post<Incident>(`${incidentPath(id)}/${this.name()}`, toBody(value));
      show(options, incident, () => `${outcome(incident)}\n${incidentTable([incident])}`);
    });

  control(
    "acknowledge <id>",
    "say that you are on an incident",
    () => ({}),
    () => "Acknowledged.",
  ).alias("ack");
  control(
    "assign <id> [person]",
    "assign an incident, or with no name unassign it",
    (person) => ({ assignee: person ?? null }),
    ({ assignee }) => (assignee ? `Assigned to ${assignee}.` : "Unassigned."),
  );
  control(
    "snooze <id> <length>",
    'snooze an incident for a time, or wake it with "off"',
    (length) => ({ for: length?.toLowerCase() === "off" ? null : length }),
    ({ snoozedUntil }) => (snoozedUntil ? `Snoozed until ${localTime(snoozedUntil)}.` : "No longer snoozed."),
  );
  control(
    "close <id> [note]",
    "close an incident without proof of recovery",
    (note) => ({ note }),
    () => "Closed.",
  );
  control(
    "expected <id> [note]",
    "close an incident, and make its new level the baseline",
    (note) => ({ note }),
    () => "Closed as expected. Its new level is the baseline.",
  );
}
