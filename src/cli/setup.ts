import type { Command } from "commander";
import type { Finding } from "../setup/doctor.ts";
import { bold, green, print, printJson, red, yellow } from "./output.ts";
import { type RemoteOptions, remoteCommand } from "./remote.ts";

const MARKS: Readonly<Record<Finding["outcome"], string>> = {
  ok: green("ok     "),
  warning: yellow("warning"),
  failed: red("failed "),
};

export function register(program: Command): void {
  program
    .command("init")
    .description("write a commented configuration, and its JSON Schema for editors")
    .argument("[file]", "where to write it", "nightdesk.yaml")
    .action(init);
  remoteCommand(program, "doctor", "try every configured connection, and say what to mend")
    .option("--config <file>", "the configuration (default: nightdesk.yaml, if there is one)")
    .action(doctor);
}

async function init(file: string): Promise<void> {
  const { schemaFile, isNew } = await (await import("../setup/init.ts")).initialise(file);
  print(isNew ? `Wrote ${file} and ${schemaFile}.` : `Left ${file} as it is, and brought ${schemaFile} up to date.`);
  const flag = file === "nightdesk.yaml" ? "" : ` --config ${file}`;
  if (isNew) print(`Uncomment what you use, restart the server if it runs, then run \`nightdesk doctor${flag}\`.`);
}

async function doctor(options: RemoteOptions & { readonly config?: string }): Promise<void> {
  const [{ findConfig }, { examine }, { Client }, { createRedactor }, { plural }] = await Promise.all([
    import("../config/load.ts"),
    import("../setup/doctor.ts"),
    import("./client.ts"),
    import("../core/redact.ts"),
    import("../core/format.ts"),
  ]);
  const config = await findConfig(options.config);
  const findings: Finding[] = [];
  for await (const finding of examine({
    config,
    environment: process.env,
    clock: Date.now,
    redact: createRedactor(config.secrets),
    url: await Client.locate(options),
    mustRun: options.url !== undefined,
    connect: () => Client.connect(options),
  })) {
    findings.push(finding);
    if (!options.json) print(`${MARKS[finding.outcome]}  ${bold(finding.name)}: ${finding.text}`);
  }
  const failed = findings.filter(({ outcome }) => outcome === "failed").length;
  const warned = findings.filter(({ outcome }) => outcome === "warning").length;
  const verdict = failed === 0 ? "Nothing failed" : `${plural(failed, "check")} failed`;
  if (options.json) printJson({ ok: failed === 0, items: findings });
  else print(`\n${verdict}${warned > 0 ? `, with ${plural(warned, "warning")}` : ""}.`);
  if (failed > 0) process.exitCode = 1;
}
