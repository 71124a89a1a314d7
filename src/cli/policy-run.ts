import { readFile } from "node:fs/promises";
import { parseCases } from "../agents/cases/file.ts";
import { type CaseResult, judge, type Mismatch } from "../agents/cases/judge.ts";
import { DEFAULT_CONFIG_FILE, loadConfig } from "../config/load.ts";
import { messageOf, Refusal } from "../core/errors.ts";
import { plural } from "../core/format.ts";
import { formatMoney } from "../core/money.ts";
import { green, oneLine, red, table } from "./output.ts";
import { show } from "./remote.ts";

export interface PolicyOptions {
  readonly config?: string;
  readonly json?: boolean;
}

export async function testPolicy(files: readonly string[], options: PolicyOptions): Promise<void> {
  const { config = DEFAULT_CONFIG_FILE } = options;
  const { agents } = await loadConfig(config);
  if (agents.length === 0) throw new Refusal("invalid", `${config} has no \`agents\`. Name another with --config.`);
  const items: CaseResult[] = [];
  for (const file of files) {
    const text = await readFile(file, "utf8").catch((error) => {
      throw new Refusal("invalid", `Cannot read the cases in ${file}: ${messageOf(error)}`);
    });
    for (const one of parseCases(text, file)) items.push(judge(one, agents));
  }
  const failed = items.filter(({ passed }) => !passed).length;
  const sum = `${plural(items.length, "case")}: ${items.length - failed} passed, ${failed} failed.`;
  show(options, { ok: failed === 0, items }, () => `${items.map(resultText).join("\n")}\n\n${sum}`);
  if (failed > 0) process.exitCode = 1;
}

function resultText({ name, mismatch }: CaseResult): string {
  return mismatch
    ? `${red("FAIL")}  ${oneLine(name)}\n${mismatchText(mismatch)}`
    : `${green("ok")}    ${oneLine(name)}`;
}

function mismatchText(mismatch: Mismatch): string {
  const { place, tool, args, repeat, expected, because, decision, reasons, declared, value } = mismatch;
  const why = reasons.length > 0 ? reasons.map(({ message }) => message) : ["No rule, limit or budget is against it."];
  if (!declared) why.push(`The agent's \`tools\` do not list ${tool}.`);
  const rows = [
    ["At", place + (repeat ? `, time ${repeat}` : "")],
    ["Call", `${tool} ${JSON.stringify(args)}${value ? `, worth ${formatMoney(value)}` : ""}`],
    ["Expected", expected + (because ? `, for a reason that says "${because}"` : "")],
    ["Got", decision],
    ...why.map((text, index) => [index === 0 ? "Why" : "", text]),
  ];
  return table(rows.map(([name, text = ""]) => [`      ${name}`, text]));
}
