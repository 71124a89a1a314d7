import type { Command } from "commander";
import { describeSubject } from "../core/subject.ts";
import type { Freeze } from "../policy/freeze.ts";
import type { WindowView } from "../policy/maintenance.ts";
import { describeRepeat } from "../reports/display/times.ts";
import { Client } from "./client.ts";
import { dim, headedTable, oneLine, print, red, yellow } from "./output.ts";
import {
  choice,
  idPath,
  type PlaceOptions,
  type RemoteOptions,
  remoteCommand,
  show,
  showList,
  withPlace,
} from "./remote.ts";
import { localTime } from "./time-text.ts";

export function register(program: Command): void {
  remoteCommand(program, "freeze [setting] [reason]", "show the freeze switch, or turn it on or off").action(
    async (setting: string | undefined, reason: string | undefined, options: RemoteOptions) => {
      const body = setting !== undefined && { on: choice(setting, { on: true, off: false }), reason };
      const client = await Client.connect(options);
      show(options, await (body ? client.post<Freeze>("/freeze", body) : client.get<Freeze>("/freeze")), freezeText);
    },
  );

  registerMaintenance(program.command("maintenance").description("list, start and end maintenance windows"));
}

function registerMaintenance(maintenance: Command): void {
  remoteCommand(maintenance, "list", "list the present and coming windows").action(async (options: RemoteOptions) => {
    const items = await (await Client.connect(options)).all<WindowView>("/maintenance");
    showList(options, { items }, windowTable, "No maintenance windows.");
  });

  withPlace(remoteCommand(maintenance, "start <length> [subject]", "start a window, for one subject or for all"))
    .option("--from <time>", "when it begins, such as 2027-01-02T22:00Z (default: now)")
    .option("--reason <text>", "what the work is")
    .action(
      async (
        length: string,
        subject: string | undefined,
        { url, json, ...terms }: PlaceOptions & { from?: string },
      ) => {
        const body = { ...terms, subject, for: length };
        const window = await (await Client.connect({ url })).post<WindowView & { warning?: string }>(
          "/maintenance",
          body,
        );
        show(
          { json },
          window,
          ({ id, to = "" }) =>
            `${coverOf(window)} is in maintenance ${terms.from ? `from ${localTime(window.from ?? "")} ` : ""}until ${localTime(to)}.\n${dim(`End it with: nightdesk maintenance end ${id}`)}`,
        );
        if (window.warning && !json) print(yellow(window.warning));
      },
    );

  remoteCommand(maintenance, "end <id>", "end or cancel a window").action(async (id: string, options: RemoteOptions) =>
    show(options, await (await Client.connect(options)).delete(idPath("maintenance", id)), () => "Ended."),
  );
}

export function freezeText({ on, reason, at, actor }: Freeze): string {
  if (!on) return "Not frozen.";
  const facts = `${actor ? `By ${actor}` : ""}${at ? ` at ${localTime(at)}` : ""}${reason ? `: ${reason}` : "."}`;
  return `${red("Frozen: no fix or undo runs.")} ${oneLine(facts)}\n${dim("Lift it with: nightdesk freeze off")}`;
}

function coverOf({ subject = "Everything", environment = "", namespace = "" }: WindowView): string {
  return describeSubject({ subject, environment, namespace });
}

function whenOf({ from, to, repeat }: WindowView): string {
  const ends = [from && `from ${localTime(from)}`, to && `until ${localTime(to)}`];
  return [repeat && describeRepeat(repeat), ...ends].filter(Boolean).join(" ") || "always";
}

function windowTable(windows: readonly WindowView[]): string {
  const rows = windows.map((one) => [
    one.id ?? dim("configured"),
    one.active ? yellow("active") : "planned",
    coverOf(one),
    whenOf(one),
    one.actor ?? "",
    one.reason ?? "",
  ]);
  return headedTable(["ID", "STATE", "COVERS", "WHEN", "BY", "REASON"], rows);
}
