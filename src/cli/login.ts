import { createInterface } from "node:readline";
import { type Command, Option } from "commander";
import { describeGrant } from "../access/principal.ts";
import { RANKS } from "../access/roles.ts";
import { Refusal } from "../core/errors.ts";
import type { SessionEntry, SessionView, SignedIn, SignInLink } from "../server/views.ts";
import { Client } from "./client.ts";
import { forgetLogin, loginFile, savedLogin, saveLogin } from "./login-file.ts";
import { headedTable, printError } from "./output.ts";
import { type RemoteOptions, remoteCommand, show, showList } from "./remote.ts";
import { localTime } from "./time-text.ts";

function codeIn(link: string): string | undefined {
  return /#code=([\w-]+)/.exec(link)?.[1];
}

/** The link travels by hand, so it works over SSH, and nobody can be talked into signing in a stranger's terminal. */
async function askForLink(url: string): Promise<string> {
  printError(`Open ${url}/terminal in a browser, sign in, and paste the link that it gives:`);
  const lines = createInterface({ input: process.stdin });
  const { value = "" } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  return value;
}

export function register(program: Command): void {
  program
    .command("login <address-or-link>")
    .description("sign this terminal in, through the console at an address or with a one-time link")
    .option("--json", "print JSON")
    .action(async (given: string, options: RemoteOptions) => {
      const client = new Client(given.trim());
      const code = codeIn(given) ?? codeIn(await askForLink(client.url));
      if (!code) throw new Refusal("invalid", "Give the whole sign-in link, in quotes, with its #code=… ending.");
      const { token, actor } = await client.post<SignedIn>("/sessions", { code });
      await saveLogin({ url: client.url, token });
      show(
        options,
        { url: client.url, actor },
        () => `Signed in to ${client.url} as ${actor}. Any program that can read ${loginFile()} can now act as you.`,
      );
    });

  program
    .command("logout")
    .description("end this terminal's session")
    .option("--json", "print JSON")
    .action(async (options: RemoteOptions) => {
      const login = await savedLogin();
      await forgetLogin();
      if (login) await new Client(login.url, login.token).delete("/session");
      show(options, { url: login?.url }, () => "Signed out.");
    });

  remoteCommand(program, "whoami", "show who is signed in, with their role and teams").action(
    async (options: RemoteOptions) => {
      const session = await (await Client.connect(options)).get<SessionView>("/session");
      const until = session.expiresAt ? `, until ${localTime(session.expiresAt)}` : "";
      show(options, session, () => `${session.actor}, ${describeGrant(session)}${until}`);
    },
  );

  remoteCommand(program, "link [name]", "make a one-time sign-in link, for you or for a named person")
    .addOption(new Option("--role <role>", "the named person's role (default: approver)").choices(RANKS))
    .option("--team <names...>", "the teams that they may decide for")
    .action(async (name: string | undefined, options: RemoteOptions & { role?: string; team?: string[] }) => {
      const { role, team: teams } = options;
      const link = await (await Client.connect(options)).post<SignInLink>("/sign-in-links", { name, role, teams });
      show(options, link, ({ url }) => url);
    });

  registerSessions(program.command("sessions").description("list and revoke people's sessions"));
}

function registerSessions(sessions: Command): void {
  remoteCommand(sessions, "list", "list sessions and unused sign-in links").action(async (options: RemoteOptions) => {
    const items = await (await Client.connect(options)).all<SessionEntry>("/sessions");
    const rows = items.map((one) => [
      one.actor,
      describeGrant(one),
      one.kind,
      localTime(one.expiresAt),
      one.issuer ?? "",
    ]);
    showList(
      options,
      { items },
      () => headedTable(["NAME", "AS", "KIND", "UNTIL", "FROM TOKEN"], rows),
      "No sessions.",
    );
  });

  remoteCommand(sessions, "revoke <name>", "sign a person out everywhere, at once").action(
    async (name: string, options: RemoteOptions) => {
      const outcome = await (await Client.connect(options)).delete(`/sessions/${encodeURIComponent(name)}`);
      show(options, outcome, () => `Signed ${name} out everywhere.`);
    },
  );
}
