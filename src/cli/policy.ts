import type { Command } from "commander";
import type { PolicyOptions } from "./policy-run.ts";

const SAMPLE = `
A file of cases:
  cases:
    - name: a fourth refund in a day waits for a person
      agent: refunds
      calls:
        - { tool: issue_refund, args: { amount: 20 }, times: 3, expect: allow }
        - { tool: issue_refund, args: { amount: 20 }, after: 1h, expect: hold }`;

export function register(program: Command): void {
  program
    .command("policy")
    .description("test agents' rules, limits and budgets")
    .command("test")
    .description("rule on each case's calls as the guard would; exits 1 if one differs")
    .argument("<files...>", "YAML files of cases")
    .option("--config <file>", "the configuration (default: nightdesk.yaml)")
    .option("--json", "print JSON")
    .addHelpText("after", SAMPLE)
    .action(async (files: string[], options: PolicyOptions) =>
      (await import("./policy-run.ts")).testPolicy(files, options),
    );
}
