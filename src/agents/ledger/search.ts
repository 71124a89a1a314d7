import { setImmediate } from "node:timers/promises";
import { sql } from "kysely";
import { Refusal } from "../../core/errors.ts";
import type { Page, PageRequest } from "../../core/page.ts";
import { subjectKey } from "../../core/subject.ts";
import { type Instant, toInstant, toMs } from "../../core/time.ts";
import type { StateDatabase } from "../../state/database.ts";
import type { GuardDecision } from "../reason.ts";
import { inScope } from "../scope.ts";
import { AGENT_UNINDEXED } from "../tables.ts";
import type { CallOutcome, LedgerEntry } from "./entry.ts";
import { knownAgents } from "./hours.ts";

export interface LedgerFilter {
  readonly agent?: string;
  readonly environment?: string;
  readonly namespace?: string;
  readonly run?: string;
  readonly tool?: string;
  readonly outcome?: CallOutcome;
  readonly decision?: GuardDecision;
  /** Text anywhere in the entry, in either letter case. */
  readonly search?: string;
  readonly from?: Instant;
  readonly to?: Instant;
}

export interface LedgerPage extends Page<LedgerEntry> {
  /** Set when the page is short only because the search stopped here. `nextCursor` goes on from it. */
  readonly searchedBackTo?: Instant;
}

interface Place {
  readonly time: number;
  readonly row: number;
}

/** The guard shares the database, so a search goes in short steps, and no one request goes on for long. */
const ROWS_PER_STEP = 2000;
const STEPS_PER_PAGE = 50;

/** Lowered as both databases lower the column: in ASCII alone. PostgreSQL would lower a parameter by its locale. */
function likePattern(text: string): string {
  const stored = JSON.stringify(text)
    .slice(1, -1)
    .replace(/[A-Z]/g, (letter) => letter.toLowerCase());
  return `%${stored.replace(/[!%_]/g, "!$&")}%`;
}

async function agentKeys(
  db: StateDatabase,
  { agent, environment, namespace }: LedgerFilter,
): Promise<string[] | undefined> {
  if ((agent ?? environment ?? namespace) === undefined) return undefined;
  const agents = await knownAgents(db);
  return agents.filter((one) => inScope({ name: agent ?? one.subject, environment, namespace }, one)).map(subjectKey);
}

async function placeOf(db: StateDatabase, row: number): Promise<Place> {
  const place = await db.selectFrom("ledger").select(["time", "row"]).where("row", "=", row).executeTakeFirst();
  if (!place) throw new Refusal("invalid", "cursor: expected the nextCursor of an earlier page");
  return place;
}

/** Newest first. */
export async function searchLedger(db: StateDatabase, filter: LedgerFilter & PageRequest): Promise<LedgerPage> {
  const { run, tool, outcome, decision, search, from, to, limit, cursor } = filter;
  const keys = await agentKeys(db, filter);
  if (keys?.length === 0) return { items: [] };
  // One index gives the order. Every other condition is tried on the rows of one step.
  let ordered = db.selectFrom("ledger").select(["time", "row"]).orderBy("time", "desc").orderBy("row", "desc");
  const [onlyKey] = run === undefined && keys?.length === 1 ? keys : [];
  if (run !== undefined) ordered = ordered.where("run_id", "=", run);
  if (onlyKey) ordered = ordered.where("agent", "=", onlyKey);

  const found: (Place & { data: string })[] = [];
  const earliest = from === undefined ? 0 : toMs(from);
  let start =
    cursor === undefined
      ? { time: to === undefined ? Number.MAX_SAFE_INTEGER : toMs(to), row: 0 }
      : await placeOf(db, cursor);
  for (let step = 0; step < STEPS_PER_PAGE; step++) {
    const { time, row } = start;
    const rest = ordered.where("time", "<=", time).where((is) => is.or([is("time", "<", time), is("row", "<", row)]));
    const end = await rest.where("time", ">=", earliest).limit(1).offset(ROWS_PER_STEP).executeTakeFirst();
    let query = rest.select("data").where("time", ">=", end?.time ?? earliest);
    if (end) query = query.where((is) => is.or([is("time", ">", end.time), is("row", ">=", end.row)]));
    if (keys && !onlyKey) query = query.where(AGENT_UNINDEXED, "in", keys);
    if (tool !== undefined) query = query.where("tool", "=", tool);
    if (outcome) query = query.where("outcome", "=", outcome);
    if (decision) query = query.where("decision", "=", decision);
    if (search) query = query.where(sql<boolean>`lower(data) like ${likePattern(search)} escape '!'`);
    found.push(...(await query.limit(limit + 1 - found.length).execute()));
    if (found.length > limit) return pageOf(found.slice(0, limit), found[limit - 1]);
    if (!end) return pageOf(found);
    start = end;
    await setImmediate();
  }
  return { ...pageOf(found, start), searchedBackTo: toInstant(start.time) };
}

function pageOf(rows: readonly { data: string }[], last?: Place): LedgerPage {
  return { items: rows.map(({ data }) => JSON.parse(data)), nextCursor: last && String(last.row) };
}
