import type { Command } from "commander";
import { Refusal } from "../core/errors.ts";
import type { SignInLink } from "../server/views.ts";
import { Client } from "./client.ts";
import { forgetLogin, loginFile, savedLogin, saveLogin } from "./login-file.ts";
import { type RemoteOptions, remoteCommand, show } from "./remote.ts";

export function register(program: Command): void {
  program
    .command("login <link>")
    .description("sign this terminal in with a one-time link")
    .option("--json", "print JSON")
    .action(async (link: string, options: RemoteOptions) => {
      const [, code] = /#code=([\w-]+)/.exec(link) ?? [];
      if (!code) throw new Refusal("invalid", "Give the whole sign-in link, in quotes, with its #code=… ending.");
      const client = new Client(link.trim());
      const { token, actor } = await client.post<{ token: string; actor: string }>("/sessions", { code });
      await saveLogin({ url: client.url, token });
      show(
        options,
        { url: client.url, actor },
        () => `Signed in to ${client.url} as ${actor}. Any program that can read ${loginFile()} can now approve.`,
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

  remoteCommand(program, "link [name]", "make a one-time sign-in link, for you or for a named person").action(
    async (name: string | undefined, options: RemoteOptions) => {
      const link = await (await Client.connect(options)).post<SignInLink>("/sign-in-links", { name });
      show(options, link, ({ url }) => url);
    },
  );
}
