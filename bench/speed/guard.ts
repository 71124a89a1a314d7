import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { findProgram } from "../../test/support/programs.ts";
import type { Case } from "./case.ts";
import { inParallel, type Launcher, nightdesk, type Program, running } from "./program.ts";

const CONNECTIONS = 64;
const WARM_UP = 10_000;
const MEASURED = 40_000;
/** One call in this many breaks a rule. */
const BAD_EVERY = 50;

/** Each in CEL and in Rego. */
const RULES = [
  ["args.amount > 500", "input.args.amount > 500"],
  ["args.currency != 'USD'", 'input.args.currency != "USD"'],
  ["args.customer.startsWith('test-')", 'startswith(input.args.customer, "test-")'],
  ["args.reason in ['gift', 'other']", 'input.args.reason in {"gift", "other"}'],
  ["!args.order.matches('^ord-[0-9]+$')", 'not regex.match("^ord-[0-9]+$", input.args.order)'],
];

export const guarding: Launcher = nightdesk({
  agents: [
    {
      name: "refunds",
      rules: RULES.map(([when], at) => ({ name: `rule-${at}`, tools: ["issue_refund"], when, decision: "deny" })),
    },
  ],
});

/** The decision log goes to a file, which OPA does not sync. Its log of requests is off. */
const opa: Launcher = ({ folder, port }) => {
  const rules = RULES.map(([, when], at) => `deny contains "rule-${at}" if { input.tool == "issue_refund"; ${when} }`);
  writeFileSync(join(folder, "guard.rego"), ["package guard", ...rules].join("\n"));
  const settings = ["--skip-version-check", "--log-level", "error", "--set", "decision_logs.console=true"];
  return { command: findProgram("opa"), args: ["run", "-s", ...settings, "--addr", `127.0.0.1:${port}`, "guard.rego"] };
};

export function refund(serial: number, reason = "damaged"): object {
  return { order: `ord-${serial}`, customer: `c-${serial}`, amount: 10 + (serial % 70), currency: "USD", reason };
}

export function refundCall(serial: number, reason?: string): object {
  return { agent: "refunds", callId: randomUUID(), tool: "issue_refund", args: refund(serial, reason) };
}

/** Decisions per CPU-second, each of them checked. */
async function rateOf(program: Program, allows: (call: object) => Promise<boolean>): Promise<number> {
  const decide = (count: number, first: number): Promise<void> =>
    inParallel(count, CONNECTIONS, async (index) => {
      const bad = index % BAD_EVERY === 0;
      if ((await allows(refundCall(first + index, bad ? "gift" : undefined))) === bad)
        throw new Error(`A ${bad ? "bad call was allowed" : "good call was stopped"}.`);
    });
  await decide(WARM_UP, 0);
  return MEASURED / (await program.cpuSecondsOf(() => decide(MEASURED, WARM_UP)));
}

function confirmRecorded(who: string, count: number): void {
  if (count !== WARM_UP + MEASURED) throw new Error(`${who} recorded ${count} of ${WARM_UP + MEASURED} decisions.`);
}

export async function callsInLedger(program: Program): Promise<number> {
  return JSON.parse(await program.send("/api/v1/agents")).items[0]?.totals.calls ?? 0;
}

async function ours(program: Program): Promise<number> {
  const rate = await rateOf(program, async (call) => {
    return JSON.parse(await program.send("/api/v1/guard/calls", JSON.stringify(call))).decision === "allow";
  });
  confirmRecorded("Nightdesk", await callsInLedger(program));
  return rate;
}

async function theirs(program: Program): Promise<number> {
  const rate = await rateOf(program, async (input) => {
    return JSON.parse(await program.send("/v1/data/guard/deny", JSON.stringify({ input }))).result.length === 0;
  });
  confirmRecorded("OPA", readFileSync(program.output, "utf8").split('"decision_id"').length - 1);
  return rate;
}

export const guardAgainstOpa: Case = {
  peers: ["opa"],
  async measure({ inTurn }) {
    const [own, peer] = await inTurn(
      () => running(guarding, ours),
      () => running(opa, theirs),
    );
    const unit = "decisions per CPU-second";
    return [
      { label: "Nightdesk", value: own, unit },
      { label: "OPA", value: peer, unit },
      { label: "Ratio", value: own / peer, unit: "times", key: "guardVsOpa" },
    ];
  },
};
