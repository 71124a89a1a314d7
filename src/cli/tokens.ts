import { type Command, Option } from "commander";
import { describeGrant } from "../access/principal.ts";
import { Refusal } from "../core/errors.ts";
import type { NamedToken } from "../server/views.ts";
import { Client } from "./client.ts";
import { dim, headedTable, print, printError, printJson } from "./output.ts";
import { type PlaceOptions, type RemoteOptions, remoteCommand, show, showList, withPlace } from "./remote.ts";
import { localTime } from "./time-text.ts";

interface CreateOptions extends PlaceOptions {
  readonly agent?: string;
  readonly role?: string;
  readonly person?: string;
  readonly team?: string[];
}

export function register(program: Command): void {
  const tokens = program.command("tokens").description("create, list and revoke named tokens");

  withPlace(remoteCommand(tokens, "create <name>", "make a token, and print it once"))
    .option("--agent <name>", "for this agent, to ask the guard and send telemetry")
    .addOption(
      new Option("--role <role>", "for anyone else")
        .choices(["ingest", "viewer", "approver", "administrator"])
        .conflicts(["agent", "environment", "namespace"]),
    )
    .addOption(
      new Option("--person <name>", "whom it counts as where two people must approve (default: you)").conflicts(
        "agent",
      ),
    )
    .addOption(new Option("--team <names...>", "the teams that it may decide for").conflicts("agent"))
    .action(async (name: string, options: CreateOptions) => {
      const { agent, role, environment, namespace, person, team: teams } = options;
      if (!agent && !role) throw new Refusal("invalid", "Say whom it is for, with --agent NAME or --role ROLE.");
      const grant = role ? { role, person, teams } : { role: "agent", agent: { name: agent, environment, namespace } };
      const token = await (await Client.connect(options)).post<NamedToken & { secret: string; warning?: string }>(
        "/tokens",
        {
          name,
          ...grant,
        },
      );
      if (options.json) return printJson(token);
      printError(dim(`Created "${token.name}" for ${describeGrant(token)}. It cannot be shown again.`));
      if (token.warning) printError(`Warning: ${token.warning}`);
      print(token.secret);
    });

  remoteCommand(tokens, "list", "list the tokens, without their secrets").action(async (options: RemoteOptions) => {
    const items = await (await Client.connect(options)).all<NamedToken>("/tokens");
    const rows = items.map((token) => [
      token.name,
      describeGrant(token),
      token.person?.name ?? "",
      localTime(token.createdAt),
      token.createdBy,
    ]);
    showList(options, { items }, () => headedTable(["NAME", "FOR", "PERSON", "CREATED", "BY"], rows), "No tokens.");
  });

  remoteCommand(tokens, "revoke <name>", "end a token at once").action(async (name: string, options: RemoteOptions) => {
    const token = await (await Client.connect(options)).delete(`/tokens/${encodeURIComponent(name)}`);
    show(options, token, () => `Revoked "${name}".`);
  });
}
