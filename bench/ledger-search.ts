import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sql } from "kysely";
import { type LedgerFilter, searchLedger } from "../src/agents/ledger/search.ts";
import { formatDuration, formatNumber } from "../src/core/format.ts";
import { subjectKey } from "../src/core/subject.ts";
import { toInstant } from "../src/core/time.ts";
import { openState } from "../src/state/database.ts";

/** The CPU time of one page of 100 calls, in a large ledger. docs/agents.md holds the figures. */

const ROWS = Number(process.argv[2] ?? 1_000_000);
const ENTRY_BYTES = 600;

const SEARCHES: Readonly<Record<string, LedgerFilter & { cursor?: number }>> = {
  "the newest": {},
  "a page half way back": { cursor: ROWS / 2 },
  "one agent's, before a time": { agent: "refunds", to: toInstant(ROWS / 10) },
  "one run": { run: "run-7" },
  "a decision that is never found": { decision: "deny" },
  "a text that is never found": { search: "nowhere" },
};

const folder = mkdtempSync(join(tmpdir(), "nightdesk-bench-"));
const db = await openState(join(folder, "state.sqlite"));
try {
  const agent = subjectKey({ subject: "refunds", environment: "", namespace: "" });
  await db.insertInto("agents").values({ agent }).execute();
  await sql`
    with recursive numbers(n) as (select 1 union all select n + 1 from numbers where n < ${ROWS})
    insert into ledger (id, agent, run_id, tool, time, outcome, data)
    select 'call-' || n, ${agent}, 'run-' || (n / 5), 'issue_refund', n, 'ok', ${JSON.stringify({ result: "x".repeat(ENTRY_BYTES) })}
    from numbers`.execute(db);
  await searchLedger(db, { limit: 1 });
  for (const [name, filter] of Object.entries(SEARCHES)) {
    const before = process.cpuUsage();
    const { items } = await searchLedger(db, { ...filter, limit: 100 });
    const { user, system } = process.cpuUsage(before);
    console.log(`${name}: ${formatDuration((user + system) / 1000)}, ${formatNumber(items.length)} found`);
  }
} finally {
  await db.destroy();
  rmSync(folder, { recursive: true, force: true });
}
