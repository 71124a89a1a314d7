import { sql } from "kysely";
import type { Check } from "../../connections/connection.ts";
import { connectState, formatOf, unusable } from "./open.ts";

interface Server {
  readonly version: string;
  readonly isStandby: boolean;
  readonly mayCreate: boolean;
  readonly isDurable: boolean;
}

/** For `nightdesk doctor`. It writes nothing. */
export async function checkPostgres(url: string): Promise<Check[]> {
  const db = connectState(url);
  try {
    const format = await formatOf(db);
    const { rows } = await sql<Server>`
      select split_part(current_setting('server_version'), ' ', 1) as version, pg_is_in_recovery() as "isStandby",
        has_database_privilege(current_database(), 'create') as "mayCreate",
        'off' not in (current_setting('fsync'), current_setting('synchronous_commit')) as "isDurable"`.execute(db);
    return rows.flatMap((server) => findingsOn(server, format));
  } catch (error) {
    throw unusable(error);
  } finally {
    await db.destroy();
  }
}

function findingsOn({ version, isStandby, mayCreate, isDurable }: Server, format: number): Check[] {
  if (isStandby) return [{ outcome: "failed", text: "This is a standby. Connect to the primary." }];
  if (format === 0 && !mayCreate)
    return [{ outcome: "failed", text: "This user may not create schemas. Make it the database's owner." }];
  const holds = format > 0 ? "holds Nightdesk's state" : "is ready for a first start or `nightdesk migrate`";
  const found: Check = { outcome: "ok", text: `Version ${version}. The database ${holds}.` };
  const risk = "`fsync` or `synchronous_commit` is off, so a crash can forget an action, which may then run twice.";
  return isDurable ? [found] : [found, { outcome: "warning", text: risk }];
}
