import { existsSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../core/errors.ts";
import type { Environment } from "../investigate/model/settings.ts";
import { clickHouseUrlIn } from "../telemetry/clickhouse/address.ts";
import { openState, type StateDatabase } from "./database.ts";

export const stateFileIn = (dataDir: string): string => join(dataDir, "state.sqlite");
/** Left by `nightdesk migrate`, so that the old state and the new never both act. */
export const movedMarkIn = (dataDir: string): string => join(dataDir, "state.moved");

/** PostgreSQL's connection string, if one is set. It is a secret, so no message quotes it. */
export function databaseUrlIn(environment: Environment): string | undefined {
  const url = environment.NIGHTDESK_DATABASE_URL?.trim();
  if (!url || /^postgres(ql)?:\/\/([^/?#]*@)?[^@#]*$/i.test(url)) return url || undefined;
  const form = "postgres://USER:PASSWORD@HOST:5432/DATABASE, with any / ? or # in the password percent-encoded";
  throw new Refusal("invalid", `NIGHTDESK_DATABASE_URL must look like ${form}.`);
}

/** For the redactor: each whole connection string, and its password, unless that could be a word such as "postgres". */
export function secretsOfDatabase(environment: Environment): string[] {
  return [databaseUrlIn(environment), clickHouseUrlIn(environment)].flatMap((url) =>
    url ? [url, ...(/^[^/]*\/\/[^:/]*:(.{12,})@/.exec(url)?.slice(1) ?? [])] : [],
  );
}

/** Cloud Run's disk is memory, and goes with the instance. Its services set the first, and its worker pools the second. */
export const isOnCloudRun = ({ K_SERVICE, CLOUD_RUN_WORKER_POOL }: Environment): boolean =>
  Boolean(K_SERVICE || CLOUD_RUN_WORKER_POOL);

/** A server's state: in PostgreSQL when that is configured, else in the data folder. */
export async function openStateOf(dataDir: string, environment: Environment): Promise<StateDatabase> {
  const url = databaseUrlIn(environment);
  if (!url && isOnCloudRun(environment)) {
    const mend = "Set NIGHTDESK_DATABASE_URL to a PostgreSQL database.";
    throw new Refusal(
      "invalid",
      `Cloud Run loses its disk at each restart, and the incidents, approvals and audit log would go with it. ${mend}`,
    );
  }
  const hasMoved = existsSync(movedMarkIn(dataDir));
  if (!url && !hasMoved) return openState(stateFileIn(dataDir));
  if (!url) {
    const back = `To go back to the state as it was then, stop every replica and delete ${movedMarkIn(dataDir)}.`;
    throw new Refusal("conflict", `This state was moved to PostgreSQL. Set NIGHTDESK_DATABASE_URL. ${back}`);
  }
  const { openPostgres } = await import("./postgres/open.ts");
  return openPostgres(url, () => {
    if (hasMoved || !existsSync(stateFileIn(dataDir))) return;
    const mend = "Move that with `nightdesk migrate`, or start afresh with another --data-dir.";
    throw new Refusal("conflict", `The database is empty, and ${dataDir} holds an install's state. ${mend}`);
  });
}
