import { extname } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { type Command, Option } from "commander";
import type { Incident } from "../incidents/incident.ts";
import type { FollowUp } from "../incidents/steering.ts";
import type { Opened } from "../server/views.ts";
import { Client } from "./client.ts";
import { incidentPath, showIncident } from "./incidents.ts";
import { writeNewFile } from "./new-file.ts";
import { print, printJson } from "./output.ts";
import { statusLine, whileShowing } from "./progress.ts";
import { type RemoteOptions, remoteCommand } from "./remote.ts";
import { replyText } from "./steer-text.ts";

interface InvestigateOptions extends RemoteOptions {
  readonly timeZone?: string;
  readonly environment?: string;
  readonly namespace?: string;
}

const POLL_MS = 250;
const PATIENCE_MS = 60_000;
const FORMATS = ["md", "html", "json"];

export function register(program: Command): void {
  remoteCommand(program, "investigate <report...>", "start an investigation from a report in plain words")
    .option("--time-zone <zone>", "the zone of the times in the report (default: this host's)")
    .option("--environment <name>", "where a name is in several environments")
    .option("--namespace <name>", "where a name is in several namespaces")
    .action(investigate);

  remoteCommand(program, "accept <id>", "accept an incident's finding; this runs nothing").action(
    async (id: string, options: RemoteOptions) => {
      const incident = await (await Client.connect(options)).post<Incident>(`${incidentPath(id)}/accept`);
      if (options.json) printJson(incident);
      else print(`Accepted. ${incident.diagnosis?.summary}`);
    },
  );

  remoteCommand(program, "ask <id> <question...>", "ask a follow-up question about an incident").action(
    async (id: string, words: string[], options: RemoteOptions) => {
      const client = await Client.connect(options);
      const path = `${incidentPath(id)}/questions`;
      let asked = await client.post<FollowUp>(path, { question: words.join(" "), wait: 1 });
      while (!asked.reply)
        asked = await whileShowing("Looking into it…", client.get<FollowUp>(`${path}/${asked.number}`));
      if (options.json) printJson(asked);
      else print(replyText(asked.reply));
    },
  );

  remoteCommand(program, "postmortem <id>", "print or save an incident's postmortem")
    .addOption(new Option("--format <format>", "default: by the file's name, or md").choices(FORMATS))
    .option("-o, --output <file>", "write it to a new file")
    .action(postmortem);
}

async function investigate(words: string[], options: InvestigateOptions): Promise<void> {
  const { timeZone = new Intl.DateTimeFormat().resolvedOptions().timeZone, environment, namespace } = options;
  const client = await Client.connect(options);
  const opened = await client.post<Opened>("/incidents", { text: words.join(" "), timeZone, environment, namespace });
  if (!options.json) print(`${opened.reading.text}\n`);
  const status = statusLine();
  status.show("Investigating…");
  let { incident } = opened;
  const isWaiting = (): boolean => incident.investigations === 0 && !incident.resolution;
  for (const end = Date.now() + PATIENCE_MS; isWaiting() && Date.now() < end; await delay(POLL_MS)) {
    incident = await client.get(incidentPath(incident.id));
  }
  status.clear();
  const { id, mergedInto } = incident;
  if (options.json)
    return printJson({ ...opened, incident: mergedInto ? await client.get(incidentPath(mergedInto)) : incident });
  if (mergedInto) print(`${mergedInto} is already open with the same cause, so the report joins it.\n`);
  await showIncident(client, mergedInto ?? id, options);
}

async function postmortem(id: string, options: RemoteOptions & { format?: string; output?: string }): Promise<void> {
  const { output, json } = options;
  const named = FORMATS.find((one) => extname(output ?? "").toLowerCase() === `.${one}`);
  const format = options.format ?? (json ? "json" : (named ?? "md"));
  const text = await (await Client.connect(options)).text(`${incidentPath(id)}/postmortem?format=${format}`);
  if (output === undefined) return print(text.trimEnd());
  await writeNewFile(output, text);
}
