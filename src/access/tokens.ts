import type { Kysely } from "kysely";
import { Refusal } from "../core/errors.ts";
import type { Instant } from "../core/time.ts";
import { key, required } from "../state/columns.ts";
import type { StateDatabase } from "../state/database.ts";
import type { Stamp } from "../state/journal.ts";
import { recordAccess } from "./events.ts";
import type { Grant } from "./principal.ts";

export type NamedToken = Grant & { readonly name: string; readonly createdAt: Instant; readonly createdBy: string };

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

export async function storeToken(
  db: StateDatabase,
  hash: string,
  name: string,
  grant: Grant,
  stamp: Stamp,
): Promise<NamedToken> {
  const token = { name, ...grant, createdAt: stamp.at, createdBy: stamp.actor };
  const stored = await db
    .insertInto("tokens")
    .values({ hash, name, data: JSON.stringify(token) })
    .onConflict((conflict) => conflict.column("name").doNothing())
    .returning("name")
    .executeTakeFirst();
  if (!stored)
    throw new Refusal("conflict", `There is already a token called "${name}". Revoke it, or choose another name.`);
  await recordAccess(db, { type: "token.created", token }, stamp);
  return token;
}

export async function deleteToken(db: StateDatabase, name: string, stamp: Stamp): Promise<NamedToken> {
  const row = await db.deleteFrom("tokens").where("name", "=", name).returning("data").executeTakeFirst();
  if (!row) throw new Refusal("not-found", `There is no token called "${name}".`);
  const token: NamedToken = JSON.parse(row.data);
  await recordAccess(db, { type: "token.revoked", token }, stamp);
  return token;
}

export async function findToken(db: StateDatabase, hash: string): Promise<NamedToken | undefined> {
  const row = await db.selectFrom("tokens").select("data").where("hash", "=", hash).executeTakeFirst();
  return row && JSON.parse(row.data);
}

export async function listTokens(db: StateDatabase): Promise<NamedToken[]> {
  return (await db.selectFrom("tokens").select("data").orderBy("name").execute()).map(({ data }) => JSON.parse(data));
}
