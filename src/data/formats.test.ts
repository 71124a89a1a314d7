import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { sql } from "kysely";
import { extract } from "tar";
import { expect, test } from "vitest";
import { scratch } from "../../test/support/cli.ts";
import { FIXTURES, presentFixture } from "../../test/support/formats.ts";
import { filesIn, readEverything } from "../../test/support/night.ts";
import { openStage } from "../../test/support/stage.ts";
import { defaultConfig } from "../config/load.ts";
import { HOUR } from "../core/time.ts";
import type { IncidentEvent } from "../incidents/events.ts";
import { fold } from "../incidents/evolve.ts";
import { recapOf } from "../incidents/past/recap.ts";
import { startNightdesk } from "../nightdesk.ts";
import { toTimelineEntry } from "../reports/timeline.ts";
import { openState } from "../state/database.ts";
import { toEntry } from "../state/journal.ts";
import { duckdb } from "../telemetry/duckdb/api.ts";
import { TABLES } from "../telemetry/duckdb/schema.ts";
import { Scrubber } from "./scrub.ts";

const fixtures = readdirSync(FIXTURES).filter((name) => name.endsWith(".tar.gz"));
const UNVERSIONED =
  "The tables differ from the fixture's. Add a migration or raise FORMAT_VERSION, then run `npm run fixture`";

function unpacked(name: string, cwd = scratch()): string {
  extract({ file: fileURLToPath(new URL(name, FIXTURES)), cwd, sync: true });
  return cwd;
}

async function stateSchema(file?: string) {
  const db = await openState(file);
  const { rows } = await sql`select name, sql from sqlite_master order by name`.execute(db);
  await db.destroy();
  return rows;
}

async function telemetrySchema(setUp: string) {
  const instance = await duckdb.DuckDBInstance.create();
  const connection = await instance.connect();
  await connection.run(setUp);
  const tables = (await connection.runAndReadAll("SELECT sql FROM duckdb_tables() ORDER BY table_name")).getRows();
  connection.closeSync();
  instance.closeSync();
  return tables;
}

test("the tables are those of the present formats' fixture", async () => {
  expect(fixtures, "Run `npm run fixture`").toContain(presentFixture());
  const folder = unpacked(presentFixture());
  expect(await stateSchema(), UNVERSIONED).toEqual(await stateSchema(join(folder, "state.sqlite")));
  const create = Object.entries(TABLES).map(([name, columns]) => `CREATE TABLE ${name} (${columns});`);
  const stored = `ATTACH ${duckdb.quotedString(join(folder, "telemetry.duckdb"))} AS stored (READ_ONLY)`;
  expect(await telemetrySchema(create.join("")), UNVERSIONED).toEqual(await telemetrySchema(stored));
});

test.each(fixtures)("%s is brought up to date and read whole", async (name) => {
  const stage = await openStage({});
  await stage.pass(HOUR / 2);
  await stage.restart({}, () => {
    for (const file of readdirSync(stage.dataDir)) rmSync(join(stage.dataDir, file), { recursive: true });
    unpacked(name, stage.dataDir);
  });
  const { journal, telemetry } = stage.server.nightdesk;
  const { rows } = await sql`select name, sql from sqlite_master order by name`.execute(journal.db);
  expect(rows).toEqual(await stateSchema());

  const { head } = JSON.parse(readFileSync(join(stage.dataDir, "backup.json"), "utf8"));
  const verdict = await stage.api.post("/audit/verify", { heads: [head] });
  expect(verdict).toMatchObject({ problems: [], erased: 1, rulings: { checked: 2 } });
  const shown = await readEverything(stage.api);
  for (const fact of ["Roll payments back to 1.0.0", "Recovered after the fix", "kept@example.com", "HighErrorRate"]) {
    expect(shown).toContain(fact);
  }
  expect((await stage.api.get("/tokens")).items).toMatchObject([{ name: "refunds-token" }]);

  const all = { from: stage.now() - HOUR, to: stage.now(), limit: 10_000, order: "oldest" } as const;
  const of = (subject: string) => ({ subject, environment: "", namespace: "" });
  expect((await telemetry.spans({ ...all, subject: of("payments") })).items).toHaveLength(19 * 60);
  expect((await telemetry.logs({ ...all, subject: of("mailer") })).items).toMatchObject([{ body: "queue is long" }]);
  const series = (await telemetry.series({ ...all, limit: undefined })).items;
  expect(series.map(({ name }) => name)).toEqual(expect.arrayContaining(["POST /pay", "queue.length"]));
  expect((await telemetry.edges(all)).items).toMatchObject([{ callee: { subject: "payments" } }]);
  expect((await telemetry.changes(all)).items.map(({ version }) => version)).toContain("1.1.0");
  expect(await telemetry.agentSpans(0, 10)).toHaveLength(2);
});

/** What a later release would do, in a process that leaves its log unmerged, as a crash does, or merges it. */
const UPGRADES = {
  state: (merge: boolean) => `
    const db = new (require("libsql"))(folder + "/state.sqlite");
    db.exec("pragma journal_mode = wal; pragma user_version = 99; ${merge ? "pragma wal_checkpoint(truncate)" : ""}");`,
  telemetry: (merge: boolean) => `
    const instance = await require("@duckdb/node-api").DuckDBInstance.create(folder + "/telemetry.duckdb");
    await (await instance.connect()).run("UPDATE settings SET value = 99 WHERE name = 'format'; ${merge ? "CHECKPOINT" : ""}");`,
};

test.each([
  ["state", true],
  ["state", false],
  ["telemetry", true],
  ["telemetry", false],
])("newer %s is refused with every byte of the folder untouched (log merged: %s)", async (store, merge) => {
  const dataDir = unpacked(presentFixture());
  const script = `(async (folder) => { ${UPGRADES[store](merge)} process.exit() })(process.argv[1])`;
  execFileSync(process.execPath, ["-e", script, dataDir]);
  // Any folder that was served has one.
  writeFileSync(join(dataDir, "server.lock"), "");
  const before = filesIn(dataDir);
  const options = { dataDir, config: defaultConfig(), tokens: {}, clock: Date.now, log: () => {} };
  await expect(startNightdesk(options)).rejects.toThrow(new RegExp(`${store}.* newer Nightdesk`));
  expect(filesIn(dataDir)).toEqual(before);
});

test("whichever of its own words is erased, an incident still folds to the same facts and can be told", async () => {
  const db = await openState(join(unpacked(presentFixture()), "state.sqlite"));
  for (const { id } of await db.selectFrom("incidents").select("id").execute()) {
    const rows = await db.selectFrom("events").selectAll().where("stream", "=", id).orderBy("seq").execute();
    const factsAfter = (scrubber: Scrubber) => {
      const events = rows.map((row) => toEntry<IncidentEvent>({ ...row, data: scrubber.json(row.data, id) }));
      const incident = fold(events);
      const { figures, fixes, agents } = recapOf(incident, events);
      const told = events.map((event) => toTimelineEntry(event, incident).text);
      return [incident.phase, figures, fixes.length, agents?.exposure, told.filter((text) => /undefined/.test(text))];
    };
    const whole = factsAfter(new Scrubber({}));
    expect(factsAfter(new Scrubber({ ids: new Set([id]) }))).toEqual(whole);
    const words = rows.flatMap(({ data }) => data.match(/(?<=[:[]")[\w.:@-]{4,}(?=")/g) ?? []);
    for (const word of new Set(words)) expect(factsAfter(new Scrubber({ values: [word] })), word).toEqual(whole);
  }
  await db.destroy();
});
