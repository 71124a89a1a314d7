import type { Command } from "commander";
import type { AgentState } from "../agents/state.ts";
import { Refusal } from "../core/errors.ts";
import { describeSubject, type SubjectRef } from "../core/subject.ts";
import type { AgentView } from "../server/views.ts";
import { agentsText, agentText, stateText } from "./agent-text.ts";
import { Client } from "./client.ts";
import { print, printJson } from "./output.ts";
import { type RemoteOptions, remoteCommand } from "./remote.ts";

export interface PlaceOptions extends RemoteOptions {
  readonly environment?: string;
  readonly namespace?: string;
}

export function withPlace(command: Command): Command {
  return command
    .option("--environment <name>", "the agent's environment")
    .option("--namespace <name>", "the agent's namespace");
}

export function register(program: Command): void {
  remoteCommand(program, "agents [name]", "list agents with their state, value and spend, or show one's tools")
    .option("--over <length>", "how far back to sum", "24h")
    .action(async (name: string | undefined, options: RemoteOptions & { over: string }) => {
      const all = await (await Client.connect(options)).all<AgentView>(
        `/agents?over=${encodeURIComponent(options.over)}`,
      );
      const items = all.filter((agent) => agent.name === (name ?? agent.name));
      if (name !== undefined && items.length === 0) throw new Refusal("not-found", `There is no agent called ${name}.`);
      if (options.json) printJson({ items });
      else print(name === undefined ? agentsText(items, options.over) : items.map(agentText).join("\n\n"));
    });

  withPlace(
    remoteCommand(program, "pause <agent> [reason]", "deny all of an agent's calls until it is resumed"),
  ).action((name: string, reason: string | undefined, options: PlaceOptions) =>
    change(name, "pause", { reason }, options),
  );

  withPlace(remoteCommand(program, "resume <agent> [note]", "let a paused agent work again")).action(
    (name: string, note: string | undefined, options: PlaceOptions) => change(name, "resume", { note }, options),
  );

  withPlace(
    remoteCommand(program, "shadow <setting> [agent]", "record without enforcing, for one agent or all: on or off"),
  )
    .addHelpText("after", '\nFor one agent, "default" leaves it to the configuration again.')
    .action(async (given: string, name: string | undefined, options: PlaceOptions) => {
      const setting = given.toLowerCase();
      const modes = new Map<string, string | null>([
        ["on", "shadow"],
        ["off", "enforce"],
      ]);
      if (name !== undefined) modes.set("default", null);
      if (!modes.has(setting)) throw new Refusal("invalid", `"${given}": expected ${[...modes.keys()].join(" or ")}.`);
      if (name !== undefined) return change(name, "mode", { mode: modes.get(setting) }, options);
      if ((options.environment ?? options.namespace) !== undefined) {
        throw new Refusal(
          "invalid",
          "The switch for all agents covers every environment. Name an agent, or leave that out.",
        );
      }
      const result = await (await Client.connect(options)).post("/guard/shadow", { on: setting === "on" });
      if (options.json) printJson(result);
      else
        print(
          setting === "on"
            ? "All agents are in shadow mode: no call is held or denied."
            : "Each agent is back in its own mode.",
        );
    });
}

async function change(name: string, verb: string, body: object, options: PlaceOptions): Promise<void> {
  const { environment, namespace } = options;
  const path = `/agents/${encodeURIComponent(name)}/${verb}`;
  const state = await (await Client.connect(options)).post<SubjectRef & AgentState>(path, {
    ...body,
    environment,
    namespace,
  });
  if (options.json) printJson(state);
  else print(`${describeSubject(state)}: ${stateText(state)}`);
}
