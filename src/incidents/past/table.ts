import type { Kysely } from "kysely";
import type { Instant } from "../../core/time.ts";
import { key, required } from "../../state/columns.ts";
import type { StateDatabase } from "../../state/database.ts";
import { readStream } from "../../state/journal.ts";
import type { IncidentEvent } from "../events.ts";
import type { Incident } from "../incident.ts";
import { recapOf } from "./recap.ts";

export interface RecapTables {
  /** One for each resolved incident, derived from its events. `subject` is the plain name. */
  recaps: { id: string; opened_at: Instant; subject: string; fault_class: string; resolution: string; data: string };
}

export async function createRecapTables({ schema }: Kysely<unknown>): Promise<void> {
  let table = schema.createTable("recaps").addColumn("id", "text", key);
  for (const column of ["opened_at", "subject", "fault_class", "resolution", "data"]) {
    table = table.addColumn(column, "text", required);
  }
  await table.execute();
  await schema.createIndex("recaps_by_time").on("recaps").column("opened_at").execute();
  await schema.createIndex("recaps_by_subject").on("recaps").columns(["subject", "opened_at"]).execute();
  await schema.createIndex("recaps_by_cause").on("recaps").columns(["subject", "fault_class", "opened_at"]).execute();
}

/** Called at each append to a resolved incident, since it can still be accepted, asked about and paid for. */
export async function saveRecap(db: StateDatabase, incident: Incident): Promise<void> {
  const recap = recapOf(incident, await readStream<IncidentEvent>(db, incident.id));
  const { id, openedAt, subject, faultClass = "", resolution } = recap;
  const data = JSON.stringify(recap);
  await db
    .insertInto("recaps")
    .values({ id, opened_at: openedAt, subject, fault_class: faultClass, resolution, data })
    .onConflict((conflict) => conflict.column("id").doUpdateSet({ data }))
    .execute();
}
