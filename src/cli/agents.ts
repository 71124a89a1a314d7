import type { Command } from "commander";
import { inScope } from "../agents/scope.ts";
import type { AgentState } from "../agents/state.ts";
import { Refusal } from "../core/errors.ts";
import { describeSubject, type SubjectRef } from "../core/subject.ts";
import type { AgentView } from "../server/views.ts";
import { agentsText, agentText, stateText } from "./agent-text.ts";
import { Client } from "./client.ts";
import { choice, type PlaceOptions, remoteCommand, show, withPlace } from "./remote.ts";

const MODES = { on: "shadow", off: "enforce", default: null };

export function register(program: Command): void {
  withPlace(
    remoteCommand(program, "agents [name]", "list agents with their state, value and spend, or show one's tools"),
  )
    .option("--over <length>", "how far back to sum", "24h")
    .action(async (name: string | undefined, options: PlaceOptions & { over: string }) => {
      const all = await (await Client.connect(options)).all<AgentView>(
        `/agents?over=${encodeURIComponent(options.over)}`,
      );
      const items = all.filter((one) => inScope({ ...options, name: name ?? one.name }, { ...one, subject: one.name }));
      if (items.length === 0 && (name !== undefined || all.length > 0)) {
        const { environment = "", namespace = "" } = options;
        const wanted = describeSubject({ subject: name ?? "", environment, namespace });
        throw new Refusal(
          "not-found",
          `There is no agent ${name === undefined ? "there" : `called ${wanted}`}. \`nightdesk agents\` lists them.`,
        );
      }
      show(options, { items }, () =>
        name === undefined ? agentsText(items, options.over) : items.map(agentText).join("\n\n"),
      );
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
    remoteCommand(program, "shadow [setting] [agent]", "show shadow mode, or turn it on or off, for one agent or all"),
  )
    .addHelpText("after", '\nFor one agent, "default" leaves it to the configuration again.')
    .action(async (setting: string | undefined, name: string | undefined, options: PlaceOptions) => {
      if (setting !== undefined && name !== undefined)
        return change(name, "mode", { mode: choice(setting, MODES) }, options);
      if ((options.environment ?? options.namespace) !== undefined) {
        throw new Refusal(
          "invalid",
          "The switch for all agents covers every environment. Name an agent, or leave that out.",
        );
      }
      const body = setting !== undefined && { on: choice(setting, { on: true, off: false }) };
      const client = await Client.connect(options);
      const state = await (body
        ? client.post<typeof body>("/guard/shadow", body)
        : client.get<{ on: boolean }>("/guard/shadow"));
      show(options, state, ({ on }) =>
        on ? "All agents are in shadow mode: no call is held or denied." : "Each agent is in its own mode.",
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
  show(options, state, () => `${describeSubject(state)}: ${stateText(state)}`);
}
