import { Command } from "commander";
import { VERSION } from "../core/version.ts";
import { examplesOf } from "./examples.ts";
import { EXIT_HELP } from "./exit.ts";

type Module = readonly [names: string, load: () => Promise<{ register(program: Command): void }>];

/** By heading in the help: the commands that each module registers. */
const GROUPS: Readonly<Record<string, readonly Module[]>> = {
  "See what is happening:": [
    ["status subjects integrations", () => import("./system.ts")],
    ["incidents", () => import("./incidents.ts")],
    ["watch", () => import("./watch.ts")],
    ["evidence read trace", () => import("./evidence.ts")],
  ],
  "Decide:": [["approvals approve reject redirect", () => import("./decide.ts")]],
  "Work on an incident:": [
    ["acknowledge assign snooze close expected", () => import("./controls.ts")],
    ["investigate accept ask postmortem", () => import("./steer.ts")],
  ],
  "Supervise agents:": [
    ["agents pause resume shadow", () => import("./agents.ts")],
    ["ledger run", () => import("./ledger.ts")],
    ["gateway mcp", () => import("./gateway.ts")],
  ],
  "Operate:": [
    ["change drills drill", () => import("./changes.ts")],
    ["autonomy", () => import("./autonomy.ts")],
    ["freeze maintenance", () => import("./oversight.ts")],
    ["audit", () => import("./audit.ts")],
    ["backup restore disarm erase", () => import("./data.ts")],
    ["insights recommendations", () => import("./insights.ts")],
  ],
  "Work on files, with no server:": [
    ["diagnose", () => import("./diagnose.ts")],
    ["replay", () => import("./replay.ts")],
    ["policy", () => import("./policy.ts")],
  ],
  "Set up:": [
    ["demo", () => import("./demo.ts")],
    ["serve", () => import("./serve.ts")],
    ["migrate", () => import("./migrate.ts")],
    ["init doctor", () => import("./setup.ts")],
    ["login logout whoami link sessions", () => import("./login.ts")],
    ["tokens", () => import("./tokens.ts")],
  ],
};

const ENVIRONMENT_HELP = `Environment:
  NIGHTDESK_URL    the server (default: the last login, or http://127.0.0.1:4318)
  NIGHTDESK_TOKEN  a token, in place of \`nightdesk login\`
  NO_COLOR         print no colours`;

/** Loads only the module of the command that is named. Any other word, such as --help or a typo, needs them all. */
export async function programFor(word = ""): Promise<Command> {
  const program = new Command("nightdesk")
    .description("The on-call supervisor for services and AI agents.")
    .version(VERSION)
    .showHelpAfterError("Add --help to see how it is used.")
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .addHelpText("afterAll", ({ command }) => examplesOf(command))
    .addHelpText("after", `\n${ENVIRONMENT_HELP}\n\n${EXIT_HELP}`);
  if (word === "--version") return program;

  const all = Object.entries(GROUPS).flatMap(([heading, modules]) =>
    modules.map(([names, load]) => ({ heading, names: names.split(" "), load })),
  );
  const named = all.filter(({ names }) => names.includes(word));
  for (const { heading, load } of named.length > 0 ? named : all)
    (await load()).register(program.commandsGroup(heading));
  return program.helpCommand("help [command]", "show how a command is used, with examples");
}
