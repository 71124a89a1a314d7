import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { v7 as timeOrderedId } from "uuid";
import { findProgram } from "../../test/support/programs.ts";
import type { Case } from "./case.ts";
import { confirm } from "./ingest.ts";
import { inParallel, type Launcher, nightdesk, type Program, running } from "./program.ts";

const CONNECTIONS = 64;
const WARM_UP = 20_000;
const MEASURED = 40_000;
/** Calls whose results are reported first, so that the guard has learned limits to check as well. */
const TAUGHT = 500;

/** Each in CEL and in Rego. */
const RULES = [
  ["args.amount > 500", "input.args.amount > 500"],
  ["args.currency != 'USD'", 'input.args.currency != "USD"'],
  ["args.customer.startsWith('test-')", 'startswith(input.args.customer, "test-")'],
  ["args.reason in ['gift', 'other']", 'input.args.reason in {"gift", "other"}'],
  ["!args.order.matches('^ord-[0-9]+$')", 'not regex.match("^ord-[0-9]+$", input.args.order)'],
];

/** Each breaks one of them. */
const BREACHES = [{ amount: 900 }, { currency: "EUR" }, { customer: "test-1" }, { reason: "gift" }, { order: "x" }];
const DECIDED = WARM_UP + MEASURED + BREACHES.length;

export const GUARDED = {
  agents: [
    {
      name: "refunds",
      rules: RULES.map(([when], at) => ({ name: `rule-${at}`, tools: ["issue_refund"], when, decision: "deny" })),
    },
  ],
};
const guarding: Launcher = nightdesk(GUARDED);

/** The decision log goes to a file, which OPA does not sync. Its log of requests is off. */
const opa: Launcher = ({ folder, port }) => {
  const rules = RULES.map(([, when], at) => `deny contains "rule-${at}" if { input.tool == "issue_refund"; ${when} }`);
  writeFileSync(join(folder, "guard.rego"), ["package guard", ...rules].join("\n"));
  const settings = ["--skip-version-check", "--log-level", "error", "--set", "decision_logs.console=true"];
  return { command: findProgram("opa"), args: ["run", "-s", ...settings, "--addr", `127.0.0.1:${port}`, "guard.rego"] };
};

export function refund(serial: number): object {
  const amount = 10 + (serial % 70);
  return { order: `ord-${serial}`, customer: `c-${serial}`, amount, currency: "USD", reason: "damaged" };
}

function callWith(args: object): object {
  return { agent: "refunds", callId: timeOrderedId(), tool: "issue_refund", args };
}

export async function askGuard(
  program: Program,
  args: object,
  headers?: Record<string, string>,
): Promise<{ id: string; decision: string }> {
  return JSON.parse(await program.send("/api/v1/guard/calls", JSON.stringify(callWith(args)), headers));
}

/** Decisions per CPU-second, each of them checked. */
async function rateOf(program: Program, allows: (args: object) => Promise<boolean>): Promise<number> {
  const decide = (count: number, first: number): Promise<void> =>
    inParallel(count, CONNECTIONS, async (index) => {
      if (!(await allows(refund(first + index)))) throw new Error("A good call was stopped.");
    });
  await decide(WARM_UP, TAUGHT);
  const seconds = await program.cpuSecondsOf(() => decide(MEASURED, TAUGHT + WARM_UP));
  for (const breach of BREACHES)
    if (await allows({ ...refund(0), ...breach })) throw new Error(`${JSON.stringify(breach)} was allowed.`);
  return MEASURED / seconds;
}

export async function callsInLedger(program: Program): Promise<number> {
  return JSON.parse(await program.send("/api/v1/agents")).items[0]?.totals.calls ?? 0;
}

async function ours(program: Program): Promise<number> {
  await inParallel(TAUGHT, CONNECTIONS, async (serial) => {
    await program.send(`/api/v1/guard/calls/${(await askGuard(program, refund(serial))).id}/result`, "{}");
  });
  const grant = JSON.stringify({ name: "refunds", role: "agent", agent: { name: "refunds" } });
  const asAgent = { authorization: `Bearer ${JSON.parse(await program.send("/api/v1/tokens", grant)).secret}` };
  const rate = await rateOf(program, async (args) => (await askGuard(program, args, asAgent)).decision === "allow");
  confirm("Decisions that Nightdesk recorded", (await callsInLedger(program)) - TAUGHT, DECIDED);
  return rate;
}

async function theirs(program: Program): Promise<number> {
  const rate = await rateOf(program, async (args) => {
    const input = callWith(args);
    return JSON.parse(await program.send("/v1/data/guard/deny", JSON.stringify({ input }))).result.length === 0;
  });
  confirm(
    "Decisions that OPA recorded",
    readFileSync(program.output, "utf8").split('"decision_id"').length - 1,
    DECIDED,
  );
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
