import fc from "fast-check";
import { sql } from "kysely";
import { describe, expect, test } from "vitest";
import { Guard } from "../agents/guard/guard.ts";
import { Book, entryId } from "../agents/ledger/book.ts";
import { defaultConfig, parseConfig } from "../config/load.ts";
import { randomId } from "../core/digest.ts";
import { createRedactor } from "../core/redact.ts";
import { subjectKey } from "../core/subject.ts";
import { DAY, MINUTE, toInstant } from "../core/time.ts";
import { applyRetention } from "../data/retention.ts";
import { rewriteEvents } from "../data/rewrite.ts";
import { Scrubber } from "../data/scrub.ts";
import { linkOf, salted } from "../state/chain.ts";
import { openState } from "../state/database.ts";
import { appendNext, headOf, Journal, readStream } from "../state/journal.ts";
import { recordConfiguration } from "./configuration.ts";
import { exportChain } from "./export.ts";
import { verifyExport } from "./export-file.ts";
import { headsIn } from "./head.ts";
import { sealRulings } from "./seals.ts";
import { verifyStore } from "./verify.ts";

const START = Date.parse("2027-03-01T12:00:00Z");
const stamp = { at: toInstant(START), actor: "on-call" };

async function logOf(notes: string[]) {
  const journal = new Journal(await openState());
  const { db } = journal;
  await journal.transact(async (inside) => {
    for (const reason of notes) await appendNext(inside, "freeze", { type: "freeze.set", on: true, reason }, stamp);
  });
  const rows = () => db.selectFrom("events").selectAll().orderBy("position").execute();
  return {
    journal,
    db,
    rows,
    run: (statement: string) => sql.raw(statement).execute(db),
    problems: async (...heads) => (await verifyStore(db, heads)).problems.map(({ text }) => text).join("\n"),
    async erase(value: string) {
      const [all, scrubber] = [await rows(), new Scrubber({ values: [value] })];
      await journal.transact((inside) => rewriteEvents(inside, all, { scrubber, cause: "request", at: stamp.at }));
    },
    async exported() {
      let text = "";
      for await (const part of exportChain(journal, createRedactor([]), () => stamp)) text += part;
      return text.trimEnd().split("\n");
    },
  };
}

const NOTES = ["one", "for a@example.com", "three", "for b@example.com", "five"];

describe("the stored chain", () => {
  test.each([
    ["data = '{\"on\":false}'", "data of entry 3 was edited"],
    ["actor = 'someone else'", "Entry 3 does not follow"],
    ["at = '2020-01-01T00:00:00.000Z'", "Entry 3 does not follow"],
    ["type = 'guard.shadow'", "Entry 3 does not follow"],
    ["stream = 'guard'", "Entry 3 does not follow"],
    ["seq = 30", "Entry 3 does not follow"],
    ["salt = ''", "data of entry 3 was edited"],
    ["hash = digest", "Entry 3 does not follow"],
    ["erased_by = 5", "no record of an erasure"],
    ["erased_by = 99, data = '{}'", "no record of an erasure"],
    ["position = 0", "Entry 0 is out of place"],
  ])("shows an entry with %s", async (change, problem) => {
    const log = await logOf(NOTES);
    await log.run(`update events set ${change} where position = 3`);
    expect(await log.problems()).toContain(problem);
  });

  test("shows removed entries, and with an earlier head a cut tail or a log that was written anew", async () => {
    const log = await logOf(NOTES);
    const head = await headOf(log.db);
    await log.run("delete from events where position = 5");
    expect(await log.problems()).toBe("");
    expect(await log.problems(head)).toBe("The log was cut: it ends at entry 4, and once reached 5.");
    await appendNext(log.db, "freeze", { type: "freeze.set", on: false }, stamp);
    expect(await log.problems(head)).toContain("written anew");
    await log.run("delete from events where position in (1, 2)");
    expect(await log.problems()).toBe("Entries 1 to 2 were removed.");
  });

  test("holds through erasures across pages, and takes no other change for one", async () => {
    const log = await logOf([...NOTES, ...Array(300).fill("filler"), "a@example.com again"]);
    const [head, [, before]] = [await headOf(log.db), await log.rows()];
    await log.erase("a@example.com");
    await log.erase("b@example.com");
    expect(await verifyStore(log.db, [head])).toMatchObject({ intact: true, erased: 3, entries: 308 });
    expect(JSON.stringify(await log.rows())).not.toMatch(new RegExp(`example.com|${before.salt}`));

    await log.run("update events set data = '{}', erased_by = 307 where position = 3");
    expect(await log.problems()).toBe("The data of entry 3 was edited, or erased with no record of an erasure.");
    await log.run("delete from events where position = 308");
    expect(await log.problems()).toContain("data of entry 4 was edited");
  });

  test("an erasure does not cover up an earlier edit", async () => {
    const log = await logOf(NOTES);
    await log.run("update events set data = replace(data, 'true', 'false') where position = 2");
    await log.erase("a@example.com");
    expect(await log.problems()).toContain("data of entry 2 was edited");
  });

  test("is intact whatever text it holds", async () => {
    const log = await logOf([]);
    const odd = ["a\0b", "\ud800", "x\udc00y"];
    for (const text of [...odd, ...fc.sample(fc.string({ unit: "binary" }), { seed: 8, numRuns: 40 })])
      await appendNext(log.db, "freeze", { type: "freeze.set", reason: text }, { ...stamp, actor: text });
    expect(await log.problems()).toBe("");
    expect((await verifyExport(await log.exported(), [])).problems).toEqual([]);
  });
});

describe("an export", () => {
  async function exported() {
    const log = await logOf([...NOTES, "password=hunter2hunter2"]);
    await log.erase("a@example.com");
    return { head: await headOf(log.db), lines: await log.exported() };
  }

  test("hides secrets and is verified with no store, however it was saved", async () => {
    const { head, lines } = await exported();
    expect(lines.join()).not.toContain("hunter2");
    const saved = [`\ufeff${lines[0]}`, "", ...lines.slice(1).map((line) => `${line}\r`), ""];
    expect(await verifyExport(saved, [head])).toMatchObject({ intact: true, entries: 8, erased: 1 });
    expect(headsIn(`Monday 7:${head.hash.toUpperCase()}\r\n{"head":"7:${head.hash}"}`)).toEqual([head, head]);
    await expect(verifyExport(["{}"], [])).rejects.toThrow("not a file from");
    await expect(verifyExport(['{"nightdeskAudit":2}'], [])).rejects.toThrow("newer");
  });

  test("shows any line that is dropped, and any character that is changed", async () => {
    const { lines } = await exported();
    const isIntact = async (changed: string[]) => (await verifyExport(changed, [])).intact;
    for (let at = 1; at < lines.length; at++) expect(await isIntact(lines.toSpliced(at, 1))).toBe(false);
    const entries = lines.flatMap((line, at) => (line.startsWith('{"position"') ? at : []));
    const edit = fc.asyncProperty(fc.constantFrom(...entries), fc.nat(), async (at, place) => {
      const [line, column] = [lines[at], place % lines[at].length];
      const changed = line.slice(0, column) + (line[column] === "1" ? "2" : "1") + line.slice(column + 1);
      expect(await isIntact(lines.with(at, changed))).toBe(false);
    });
    await fc.assert(edit, { seed: 8, numRuns: 300 });
  });

  test("shows an edit that is passed off as a redaction or an erasure, or is hashed anew", async () => {
    const { head, lines } = await exported();
    const at = lines.findIndex((line) => line.includes("three"));
    const { salt: _, ...entry } = JSON.parse(lines[at]);
    const check = (...forged: object[]) =>
      verifyExport(lines.toSpliced(at, 1, ...forged.map((line) => JSON.stringify(line))), [head]);
    expect((await check({ ...entry, data: "{}", redacted: entry.digest })).problems[0].text).toContain("redacted");

    const left = salted("{}");
    const ahead = { ...entry, position: 5, ...salted(JSON.stringify({ entries: [[3, left.digest]] })) };
    const erased = { ...entry, data: left.data, salt: left.salt, erased_by: 5 };
    expect((await check({ ahead }, erased)).problems[0].text).toContain("no such erasure");

    const rehashed = { ...entry, ...left, hash: linkOf(JSON.parse(lines[at - 1]).hash, { ...entry, ...left }) };
    expect((await check(rehashed)).problems[0].text).toContain("Entry 4 does not follow");
  });
});

describe("the guard's rulings", () => {
  async function guarded() {
    const log = await logOf([]);
    const [config, time] = [defaultConfig(), { now: START }];
    const clock = () => time.now;
    const fleet = { learned: () => undefined };
    const guard = new Guard({ journal: log.journal, config, clock, fleet, newId: randomId });
    const agent = { subject: "refunds", environment: "", namespace: "" };
    const ask = async (callId: string, tool = "get_order") => {
      const { id } = await guard.check({ agent, runId: callId, callId, tool, args: { order: callId } });
      await guard.report(id, undefined, { result: "found" });
      return id;
    };
    const seal = () => sealRulings(log.journal, clock);
    return { ...log, time, ask, seal, expire: () => applyRetention({ journal: log.journal, config, clock }) };
  }

  test.each([
    ["delete from ledger where row = (select min(row) from ledger)", "there are now 2"],
    ["update ledger set decision = 'deny'", "was edited"],
    ["update ledger set data = replace(data, 'allow', 'deny')", "was edited"],
    ["update ledger set decision = 'deny', data = replace(data, 'allow', 'deny')", "At least one of the 3 rulings"],
    ["update ledger set tool = 'x', data = replace(data, 'get_order', 'x')", "At least one"],
    ["update ledger set decision = null", "there are now 0"],
  ])("are sealed, which shows `%s`", async (statement, problem) => {
    const log = await guarded();
    for (const call of ["a", "b", "c"]) await log.ask(call);
    await log.seal();
    expect(await verifyStore(log.db)).toMatchObject({ intact: true, rulings: { checked: 3 } });
    await log.run(statement);
    expect(await log.problems()).toContain(problem);
  });

  test("are sealed with odd names and when they come after the span, and an idle server appends nothing", async () => {
    const log = await guarded();
    const first = await log.ask("a", "get\0_\ud800");
    const book = new Book(log.db);
    await book.load([first]);
    const observed = book.get(first);
    book.put({ ...observed, id: entryId(`${subjectKey(observed.agent)}late`, "late", "get_order"), guard: undefined });
    await book.save();
    await log.ask("b");
    await log.seal();
    await log.ask("late");
    await log.seal();
    await log.seal();
    await log.expire();
    expect(await verifyStore(log.db)).toMatchObject({ intact: true, entries: 2, rulings: { checked: 3 } });
  });

  test("may go with their retention, and no sooner", async () => {
    const log = await guarded();
    await log.ask("old");
    log.time.now += 61 * MINUTE;
    await log.ask("new");
    await log.seal();
    log.time.now += 90 * DAY;
    await log.expire();
    await log.expire();
    expect(await verifyStore(log.db)).toMatchObject({ intact: true, entries: 3, rulings: { checked: 1, expired: 1 } });
    await log.run("delete from ledger");
    expect(await log.problems()).toContain("there are now 0");
  });
});

test("the configuration is recorded when it changes, but not for a new secret", async () => {
  const { journal, db } = await logOf([]);
  const start = (text: string, secret = "first-secret") => {
    const http = `{ url: "http://127.0.0.1:1", headers: { x-team: "\${TEAM_KEY}" } }`;
    const action = `actions: [{ name: restart, target: { subject: a }, suits: [errors], http: ${http} }]`;
    const config = parseConfig(`${text}\n${action}`, "nightdesk.yaml", { TEAM_KEY: secret });
    const redact = createRedactor(config.secrets);
    return recordConfiguration({ journal, config, redact, tokens: {}, model: undefined, clock: () => START });
  };
  const withRule = (limit: number) => `agents: [{ name: a, rules: [{ name: cap, when: "args.n > ${limit}" }] }]`;
  await start(withRule(1));
  await start(`# A comment.\n${withRule(1)}`, "second-secret");
  await start(withRule(2));
  await start(`${withRule(2)}\nguard: { mode: shadow }`);
  expect(await readStream(db, "configuration")).toMatchObject([
    { summary: { guard: "enforce" } },
    { changed: ["agents"] },
    { changed: ["guard"], summary: { guard: "shadow" } },
  ]);
});
