import { expect, test } from "vitest";
import { listAudit } from "../reports/audit.ts";
import { openState } from "../state/database.ts";
import { Journal } from "../state/journal.ts";
import { lastRunOf, runDrill } from "./drill-runs.ts";

test("a drill is in the journal before it acts, and its outcome after", async () => {
  const journal = new Journal(await openState());
  const context = { journal, clock: () => 0, redact: (text) => text };
  const audit = async () => (await listAudit(journal.db, { limit: 10 }, String)).items.map(({ text }) => text);
  const drillThat = (apply) => ({ name: "leak", title: "Leak", effect: { apply } });

  const working = drillThat(async () => ({ kind: "done", detail: (await audit())[0] }));
  expect(await runDrill(working, "ada", context)).toBe('ada started the drill "Leak".');
  expect(await lastRunOf(journal.db, working)).toEqual({ at: "1970-01-01T00:00:00.000Z", by: "ada" });

  const failing = drillThat(async () => ({ kind: "failed", detail: "HTTP 500." }));
  await expect(runDrill(failing, "ada", context)).rejects.toThrow("HTTP 500.");
  expect((await audit())[0]).toBe('The drill "Leak" failed. HTTP 500.');
  await journal.db.destroy();
});
