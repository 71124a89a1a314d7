import { access, constants } from "node:fs/promises";
import { basename, delimiter, join } from "node:path";
import { type Check, Vitals } from "../connections/connection.ts";
import type { Integration, IntegrationContext } from "../connections/integrations.ts";
import { messageOf } from "../core/errors.ts";
import type { Action } from "./catalogue.ts";
import { reachTool } from "./mcp-tool.ts";

/** For `nightdesk doctor`: finds each runbook's program or tool, and runs none. */
export async function openRunbooks({ config, clock }: IntegrationContext): Promise<Integration | undefined> {
  const runbooks = config.actions.filter(({ command, mcp }) => command || mcp);
  if (runbooks.length === 0) return undefined;
  const vitals = new Vitals(clock);
  const check = (action: Action): Promise<Check> =>
    vitals.watch(find(action)).then(
      (found) => ({ outcome: "ok", text: `${action.name} found ${found}.` }),
      (error) => ({ outcome: "failed", text: `${action.name} cannot run: ${messageOf(error)}.` }),
    );
  return {
    connections: [
      { name: "Runbooks", role: "target", check: () => Promise.all(runbooks.map(check)), state: () => vitals.state() },
    ],
  };
}

async function find({ command, mcp }: Action): Promise<string> {
  if (mcp) {
    await (await reachTool(mcp)).close();
    return `the tool ${mcp.tool}`;
  }
  const program = command?.run[0] ?? "";
  const folders = basename(program) === program ? (command?.env.PATH ?? process.env.PATH ?? "").split(delimiter) : [""];
  const paths = folders.map((folder) => join(folder, program));
  return Promise.any(paths.map((path) => access(path, constants.X_OK).then(() => path))).catch(() => {
    throw new Error(`${program} is missing or not executable`);
  });
}
