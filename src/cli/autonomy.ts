import type { Command } from "commander";
import { describeSubject } from "../core/subject.ts";
import type { Freeze } from "../policy/freeze.ts";
import type { AutonomyView } from "../reports/display/autonomy.ts";
import { AUTONOMY, describePace } from "../reports/display/autonomy.ts";
import { Client } from "./client.ts";
import { badge, dim, headedTable } from "./output.ts";
import { freezeText } from "./oversight.ts";
import { type RemoteOptions, remoteCommand, show } from "./remote.ts";

export function register(program: Command): void {
  remoteCommand(program, "autonomy", "show what runs unasked, within which limits, and what is in shadow").action(
    async (options: RemoteOptions) => {
      const client = await Client.connect(options);
      const [view, freeze] = await Promise.all([client.get<AutonomyView>("/autonomy"), client.get<Freeze>("/freeze")]);
      show(options, { ...view, freeze }, () =>
        [powerTable(view), dim(describePace(view)), ...(freeze.on ? [freezeText(freeze)] : [])].join("\n\n"),
      );
    },
  );
}

function powerTable({ items }: AutonomyView): string {
  return headedTable(
    ["ACTION", "ON", "MODE", "SET BY", "LIMITS"],
    items.map((one) => [one.action, describeSubject(one), badge(AUTONOMY[one.mode]), one.by ?? "-", one.limits ?? ""]),
  );
}
