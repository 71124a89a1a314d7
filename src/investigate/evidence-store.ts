import { Refusal } from "../core/errors.ts";
import type { StateDatabase } from "../state/database.ts";
import type { Evidence } from "./evidence.ts";

export async function saveEvidence(db: StateDatabase, stream: string, evidence: readonly Evidence[]): Promise<void> {
  for (const one of evidence) {
    const row = { id: one.id, stream, data: JSON.stringify(one) };
    await db
      .insertInto("evidence")
      .values(row)
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}

export async function getEvidence(db: StateDatabase, id: string): Promise<Evidence> {
  const row = await db.selectFrom("evidence").select("data").where("id", "=", id).executeTakeFirst();
  if (!row) throw new Refusal("not-found", `There is no evidence ${id}.`);
  return JSON.parse(row.data);
}

export async function evidenceOf(db: StateDatabase, stream: string): Promise<Evidence[]> {
  const rows = await db.selectFrom("evidence").select("data").where("stream", "=", stream).execute();
  return rows.map((row) => JSON.parse(row.data));
}
