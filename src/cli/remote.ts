import { type Command, type CommandOptions, InvalidArgumentError, Option } from "commander";
import { Refusal } from "../core/errors.ts";
import type { Page } from "../core/page.ts";
import { dim, print, printJson } from "./output.ts";

export interface RemoteOptions {
  readonly url?: string;
  readonly json?: boolean;
}

export interface PlaceOptions extends RemoteOptions {
  readonly environment?: string;
  readonly namespace?: string;
}

export interface ListOptions extends RemoteOptions {
  readonly limit: number;
}

/** A command that talks to a running server. */
export function remoteCommand(
  parent: Command,
  nameAndArguments: string,
  description: string,
  options?: CommandOptions,
): Command {
  return parent
    .command(nameAndArguments, options)
    .description(description)
    .option("--url <url>", "the server (default: NIGHTDESK_URL, the last login, or this host)")
    .option("--json", "print JSON");
}

export function withPlace(command: Command): Command {
  return command
    .option("--environment <name>", "the environment, as in the telemetry")
    .option("--namespace <name>", "the namespace, as in the telemetry");
}

export function limitOption(): Option {
  return new Option("--limit <n>", "how many to list").default(20).argParser((text) => {
    if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Give a whole number above 0.");
    return Number(text);
  });
}

/** Ids are pasted from chat and read out over the phone, so case and spaces do not count. */
export function idPath(collection: string, id: string): string {
  return `/${collection}/${encodeURIComponent(id.trim().toLowerCase())}`;
}

export function show<Value>({ json }: RemoteOptions, value: Value, toText: (value: Value) => string): void {
  if (json) printJson(value);
  else print(toText(value));
}

export function showList<Item>(
  options: RemoteOptions,
  page: Page<Item>,
  toText: (items: readonly Item[]) => string,
  whenEmpty: string,
): void {
  const more = page.nextCursor ? `\n${dim("There may be older ones. Raise --limit to see them.")}` : "";
  show(options, page, ({ items }) => (items.length > 0 ? toText(items) : whenEmpty) + more);
}

/** What a word such as "on" stands for, in any letter case. */
export function choice<Value>(word: string, meanings: Readonly<Record<string, Value>>): Value {
  const key = word.trim().toLowerCase();
  if (Object.hasOwn(meanings, key)) return meanings[key] as Value;
  throw new Refusal("invalid", `"${word}": expected ${Object.keys(meanings).join(" or ")}.`);
}
