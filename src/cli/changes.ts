import { type Command, Option } from "commander";
import { toMs } from "../core/time.ts";
import type { DrillView, Page } from "../server/views.ts";
import type { Change } from "../sources/source.ts";
import { Client } from "./client.ts";
import { changeText } from "./evidence-text.ts";
import { dim, headedTable, oneLine, print, yellow } from "./output.ts";
import { whileShowing } from "./progress.ts";
import { type PlaceOptions, type RemoteOptions, remoteCommand, show, showList, withPlace } from "./remote.ts";
import { timeOf } from "./time-option.ts";
import { ago } from "./time-text.ts";

interface ChangeOptions extends PlaceOptions {
  readonly kind: string;
  readonly previous?: string;
  readonly description?: string;
  readonly at?: string;
}

export function register(program: Command): void {
  withPlace(remoteCommand(program, "change <subject> [version]", "record a deployment or a configuration change"))
    .addOption(new Option("--kind <kind>", "what changed").choices(["deployment", "config"]).default("deployment"))
    .option("--previous <version>", "the version that it replaced")
    .option("--description <text>", "what is new in it")
    .option("--at <time>", "when it was made, or how long ago (default: now)")
    .action(async (subject: string, version: string | undefined, options: ChangeOptions) => {
      const { kind, previous: previousVersion, description, environment, namespace } = options;
      const at = await timeOf("--at", options.at);
      const body = { subject, environment, namespace, kind, version, previousVersion, description, at };
      const change = await (await Client.connect(options)).post<
        Omit<Change, "time"> & { at: string; warning?: string }
      >("/changes", body);
      show(options, change, () => `Recorded: ${changeText({ ...change, time: toMs(change.at) })}`);
      if (change.warning && !options.json) print(yellow(change.warning));
    });

  remoteCommand(program, "drills", "list the fire drills").action(async (options: RemoteOptions) => {
    const page = await (await Client.connect(options)).get<Page<DrillView>>("/drills");
    showList(options, page, drillTable, "No drill is declared. Add them under `drills` in the configuration.");
  });

  remoteCommand(program, "drill <name>", "run a fire drill, which breaks something on purpose").action(
    async (name: string, options: RemoteOptions) => {
      const client = await Client.connect(options);
      const running = client.post<{ detail: string }>(`/drills/${encodeURIComponent(name.trim())}`);
      const result = await whileShowing("Starting the drill…", running);
      show(options, result, ({ detail }) => `Started. ${oneLine(detail)}\n${dim("Follow it with: nightdesk watch")}`);
    },
  );
}

function drillTable(drills: readonly DrillView[]): string {
  const rows = drills.map(({ name, title, description, lastRun }) => [
    name,
    lastRun ? `${ago(lastRun.at)}, by ${lastRun.by}` : "-",
    description || title,
  ]);
  return headedTable(["DRILL", "LAST RUN", "WHAT IT DOES"], rows);
}
