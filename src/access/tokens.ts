import type { Kysely } from "kysely";
import type { AgentScope } from "../agents/scope.ts";
import { Refusal } from "../core/errors.ts";
import type { Instant } from "../core/time.ts";
import { key, required } from "../state/columns.ts";
import type { StateDatabase } from "../state/database.ts";
import { append, lastIn, type Stamp } from "../state/journal.ts";
import type { Rank } from "./roles.ts";

export type Grant =
  | { readonly role: Rank | "ingest"; readonly agent?: undefined }
  | { readonly role: "agent"; readonly agent: AgentScope };

export type NamedToken = Grant & { readonly name: string; readonly createdAt: Instant; readonly createdBy: string };

export type TokenEvent = { readonly type: "token.created" | "token.revoked"; readonly token: NamedToken };

export interface TokenTables {
  tokens: { hash: string; name: string; data: string };
}

export async function createTokenTables({ schema }: Kysely<unknown>): Promise<void> {
  await schema
    .createTable("tokens")
    .addColumn("hash", "text", key)
    .addColumn("name", "text", (column) => column.notNull().unique())
    .addColumn("data", "text", required)
    .execute();
}

const STREAM = "tokens";
/** A token's name is its actor in the journal, where these already mean someone else. */
const RESERVED_NAMES = ["nightdesk", "admin", "ingest"];

const HOLDERS = {
  administrator: "an administrator",
  approver: "an approver",
  ingest: "telemetry",
  viewer: "reading only",
};

async function record(db: StateDatabase, event: TokenEvent, stamp: Stamp): Promise<NamedToken> {
  await append(db, STREAM, (await lastIn(db, STREAM))?.seq ?? 0, [event], stamp);
  return event.token;
}

export async function storeToken(
  db: StateDatabase,
  hash: string,
  name: string,
  grant: Grant,
  stamp: Stamp,
): Promise<NamedToken> {
  if (RESERVED_NAMES.includes(name.toLowerCase()))
    throw new Refusal("invalid", `The name "${name}" is reserved. Choose another.`);
  const token = { name, ...grant, createdAt: stamp.at, createdBy: stamp.actor };
  const stored = await db
    .insertInto("tokens")
    .values({ hash, name, data: JSON.stringify(token) })
    .onConflict((conflict) => conflict.column("name").doNothing())
    .returning("name")
    .executeTakeFirst();
  if (!stored)
    throw new Refusal("conflict", `There is already a token called "${name}". Revoke it, or choose another name.`);
  return record(db, { type: "token.created", token }, stamp);
}

export async function deleteToken(db: StateDatabase, name: string, stamp: Stamp): Promise<NamedToken> {
  const row = await db.deleteFrom("tokens").where("name", "=", name).returning("data").executeTakeFirst();
  if (!row) throw new Refusal("not-found", `There is no token called "${name}".`);
  return record(db, { type: "token.revoked", token: JSON.parse(row.data) }, stamp);
}

export async function findToken(db: StateDatabase, hash: string): Promise<NamedToken | undefined> {
  const row = await db.selectFrom("tokens").select("data").where("hash", "=", hash).executeTakeFirst();
  return row && JSON.parse(row.data);
}

export async function listTokens(db: StateDatabase): Promise<NamedToken[]> {
  return (await db.selectFrom("tokens").select("data").orderBy("name").execute()).map(({ data }) => JSON.parse(data));
}

export function describeTokenEvent({ type, token, actor }: TokenEvent & Stamp): string {
  const holder = token.agent ? `the agent ${token.agent.name}` : HOLDERS[token.role];
  return `${actor} ${type === "token.created" ? "created" : "revoked"} the token "${token.name}", for ${holder}.`;
}
