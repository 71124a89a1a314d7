import { startPostgres } from "../../test/support/postgres.ts";
import { type Case, type Figure, millisecondsOf } from "./case.ts";
import { askGuard, callsInLedger, refund } from "./guard.ts";
import { inParallel, type Launcher, nightdesk, type Program, running } from "./program.ts";

const TOOLS = { issue_refund: { value: "args.amount", currency: "USD" } };
const AGENTS = [{ name: "refunds", tools: TOOLS, budgets: [{ name: "daily", window: "24h", value: "9000000 USD" }] }];

/** The label, how many calls are made, how many at once, and over how many replicas. */
const LOADS = [
  ["Warming up", 2000, 64, 3],
  ["One caller", 300, 1, 1],
  ["64 callers, one replica", 5000, 64, 1],
  ["192 callers, three replicas", 5000, 192, 3],
] as const;

function withReplicas<Result>(
  launch: Launcher,
  count: number,
  work: (replicas: Program[]) => Promise<Result>,
): Promise<Result> {
  if (count === 0) return work([]);
  return running(launch, (one) => withReplicas(launch, count - 1, (others) => work([one, ...others])));
}

async function measureOn(replicas: Program[]): Promise<Figure[]> {
  const figures: Figure[] = [];
  let asked = 0;
  for (const [label, calls, atOnce, used] of LOADS) {
    const cpuSeconds = (): number => replicas.reduce((sum, replica) => sum + replica.cpuSeconds(), 0);
    const before = cpuSeconds();
    const ms = await millisecondsOf(() =>
      inParallel(calls, atOnce, async (index) => {
        const { decision } = await askGuard(replicas[index % used] as Program, refund(asked++));
        if (decision !== "allow") throw new Error("A good call was stopped.");
      }),
    );
    figures.push(
      { label, value: (1000 * calls) / ms, unit: "decisions a second" },
      { label, value: calls / (cpuSeconds() - before), unit: "decisions per CPU-second of the replicas" },
    );
  }
  const recorded = await callsInLedger(replicas[0] as Program);
  if (recorded !== asked) throw new Error(`The ledger holds ${recorded} of ${asked} decisions.`);
  return figures.slice(2);
}

/** The ceiling that the one write lock sets. With one caller, each decision is a transaction. */
export const guardOnPostgres: Case = {
  async measure() {
    const postgres = await startPostgres({ fsync: true });
    const env = { NIGHTDESK_DATABASE_URL: await postgres.newDatabase() };
    return withReplicas(nightdesk({ agents: AGENTS }, { env }), 3, measureOn).finally(postgres.close);
  },
};
