import type { Command } from "commander";

export interface RemoteOptions {
  readonly url?: string;
  readonly json?: boolean;
}

/** A command that talks to a running server. */
export function remoteCommand(parent: Command, nameAndArguments: string, description: string): Command {
  return parent
    .command(nameAndArguments)
    .description(description)
    .option("--url <url>", "the server (default: NIGHTDESK_URL, the last login, or this host)")
    .option("--json", "print JSON");
}
