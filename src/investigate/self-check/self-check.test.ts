import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import {
  carefulAnswer,
  carefulReads,
  claimFrom,
  END,
  ONSET,
  PLANTED,
  recordOutage,
  START,
} from "../../../test/support/inquiry.ts";
import { startPayments } from "../../../test/support/payments.ts";
import { randomId } from "../../core/digest.ts";
import { formatDuration, formatNumber, formatPercent } from "../../core/format.ts";
import { entryOf } from "../../core/maps.ts";
import { overriding, type Source } from "../../sources/source.ts";
import { openRecording } from "../../telemetry/recording.ts";
import { diagnose } from "../diagnose.ts";
import type { Answer } from "../model/answer.ts";
import { investigateWithModel } from "../model/investigator.ts";
import type { Models } from "../model/models.ts";
import { modelSettingsSchema } from "../model/settings.ts";
import { Probes, probeSchema } from "../probes.ts";
import { Reader } from "../reader.ts";
import { factsOf } from "./facts.ts";
import { agrees, quantitiesIn, unitCalled } from "./quantities.ts";
import { withSelfCheck } from "./self-check.ts";
import { readWording, supports } from "./wording.ts";

const target = (subject: string, environment = "") => ({ subject, environment, namespace: "" });
const catalogue = [
  { name: "roll-back", title: "", target: target("payments"), suits: ["bad-release"] },
  { name: "scale-up", title: "", target: target("payments"), suits: ["overload"] },
  { name: "roll-back-staging", title: "", target: target("payments", "staging"), suits: ["bad-release"] },
  { name: "restart-search", title: "", target: target("search"), suits: ["bad-release", "errors"] },
];

const file = recordOutage();
let store: Source & { close(): Promise<void> };
let measured: Awaited<ReturnType<typeof compute>>;
const readerOn = (source: Source, probes = []) =>
  new Reader({ source, probes: new Probes(probes), clock: () => END, newId: randomId });

async function compute(source: Source) {
  const reader = readerOn(source);
  const unchecked = await diagnose({ onset: ONSET, earliest: START, until: END }, reader, () => {});
  return { reader, unchecked, computed: withSelfCheck(unchecked, reader) };
}

beforeAll(async () => {
  const recording = await openRecording([file], { bucketMs: 10_000 });
  // Every case makes the same few reads.
  const answers = new Map();
  const once = (name) => (query) => entryOf(answers, name + JSON.stringify(query), () => recording[name](query));
  store = overriding(
    recording,
    Object.fromEntries(["subjects", "series", "edges", "changes", "logs"].map((name) => [name, once(name)])),
  );
  measured = await compute(store);
});
afterAll(() => store.close());

const READS = [
  ...carefulReads(["web", "bank", "search"]),
  ["logs", { subject: "payments" }],
  ["series", { subject: "bank", family: "metrics" }],
  ["logs", { subject: "search" }],
  ["spans", { subject: "payments" }],
];

/** Has a scripted model make some reads and give one answer. Its reads of spans fail. */
async function review(
  write: (answer: Answer, seen) => Partial<Answer>,
  { reads = READS, probes = [], cleared = [] } = {},
) {
  const reader = readerOn(overriding(store, { spans: () => Promise.reject(new Error("timed out")) }), probes);
  const models: Models = {
    settings: modelSettingsSchema.parse({ reinvestigations: 0 }),
    nameOf: () => "scripted",
    close() {},
    async ask({ tools, answer }) {
      const results = [];
      for (const [name, input] of reads) results.push(await tools.find((tool) => tool.name === name).run(input));
      const [payments, changes, , web, bank, search, logs, memory] = results;
      const ids = (kind) => reader.evidence.filter(({ outcome }) => outcome.kind === kind).map(({ id }) => id);
      const seen = {
        payments,
        changes,
        web,
        bank,
        search,
        logs,
        memory,
        last: results.at(-1),
        failed: ids("failed"),
        empty: ids("empty"),
      };
      const truth = { ...carefulAnswer(results), action: "roll-back" };
      return { model: "scripted", answer: answer.parse({ ...truth, ...write(truth, seen) }) };
    },
  };
  const { computed, reader: surveyor } = measured;
  const account = { owner: "", spent: async () => ({ owner: [], today: [] }) };
  const inquiry = { computed, evidence: surveyor.evidence, reader, catalogue, notes: [], cleared, account };
  return investigateWithModel(models, { ...inquiry, observe: async () => {} });
}

/** Adds a claim about the median latency of payments, which truly rose from 22 ms to 342 ms. */
const latency =
  (text: string, change = {}) =>
  (answer, seen) => ({
    claims: [...answer.claims, { ...claimFrom(seen.payments, "payments", "p50Ms"), text, ...change }],
  });
const citing = (pick, text: string) => (answer, seen) => ({
  claims: [...answer.claims, { subject: "payments", text, evidence: [pick(seen)].flat() }],
});
const logged = (text: string) => citing(({ logs }) => logs.evidence, text);
const summary = (text: string) => (answer, seen) => ({
  ...latency(`${PAY} rose from 22 ms to 342 ms.`)(answer, seen),
  summary: text,
});
const blaming = (cause, faultClass, claim) => (_, seen) => ({
  cause,
  faultClass,
  claims: [claim(seen)],
  summary: `The cause is ${cause}.`,
  action: null,
});
const PAY = "The median latency of POST /pay on payments";

describe("a model's answer", () => {
  test.each([
    ["as it was shown", () => ({})],
    ["with no action", () => ({ action: null })],
    ["in other units", latency(`${PAY} increased from 0.022 s to 0.34 seconds.`)],
    ["rounded, with a hedge", latency(`${PAY} jumped to about 350ms.`)],
    ["as a difference", latency(`${PAY} grew by 320 ms.`)],
    ["as a factor", latency(`${PAY} is 15.5x higher since 12:20 UTC.`)],
    ["with a percentile", latency("The p50 of POST /pay on payments is now 342 ms, up from 22 ms.")],
    ["quoting a log", logged('payments logs "card declined by issuer".')],
    ["quoting a redacted log", logged('payments logs "[email] paid with [card]".')],
    [
      "with numbers in its summary",
      summary("A release of payments is to blame; its latency rose from 22 ms to 342 ms."),
    ],
    [
      "clearing another subject",
      (answer, seen) => ({
        claims: [...answer.claims, claimFrom(seen.search, "search", "p50Ms")],
        summary: "payments is the cause, while search stayed healthy.",
      }),
    ],
    [
      "in bytes",
      (answer, seen) => ({
        claims: [
          ...answer.claims,
          {
            ...claimFrom(seen.memory, "bank", "value"),
            text: "process.memory.usage of bank rose from 200 MB to 305 MiB.",
          },
        ],
      }),
    ],
    ["with a vaguer class, which is not taken", () => ({ faultClass: "errors" })],
    [
      "repeating a computed claim",
      () => ({
        claims: measured.computed.suspects[0].claims.map((one) => ({ ...one, measure: one.shift?.measure })),
        summary: "payments is the cause.",
      }),
    ],
  ])("passes %s", async (_, write) => {
    const diagnosis = await review(write);
    expect(diagnosis.review.reason).toBeUndefined();
    expect(diagnosis).toEqual({ ...measured.computed, review: expect.objectContaining({ outcome: "confirmed" }) });
  });

  const wrongNumbers = fc
    .sample(fc.integer({ min: 2, max: 5000 }), { seed: 5, numRuns: 12 })
    .filter((wrong) => [22, 320, 342].every((right) => Math.abs(wrong - right) > 5));
  const bad: [string, RegExp, (answer, seen) => object, object?][] = [
    ...wrongNumbers.flatMap((wrong) => [
      [`an invented level, ${wrong}`, /Claim 3 gives/, latency(`${PAY} rose from 22 ms to ${wrong} ms.`)],
      [`an invented baseline, ${wrong}`, /Claim 3 gives/, latency(`${PAY} rose from ${wrong} ms to 342 ms.`)],
      [`an invented number in the summary, ${wrong}`, /summary gives/, summary(`payments lost ${wrong} orders.`)],
    ]),
    ...["342 s", "342%", "342 MB", "342x", "three hundred ms", "3.42e5 ms"].map((level) => [
      `the level as ${level}`,
      /Claim 3 gives/,
      latency(`${PAY} rose to ${level}.`),
    ]),
    ...["fell by 320 ms", "dropped to 342 ms", "held steady at 22 ms", "did not rise above 22 ms"].map((verb) => [
      `"${verb}"`,
      /wrong direction/,
      latency(`${PAY} ${verb}.`),
    ]),
    ...["web", "search", "bank", "billing"].flatMap((other) => [
      [
        `evidence of payments put to ${other}`,
        /no evidence about/,
        latency(`The latency of POST /pay on ${other} rose to 342 ms.`, { subject: other }),
      ],
      [`${other} as the cause, on claims about payments`, /No claim is about/, () => ({ cause: other, action: null })],
    ]),
    ["another subject in the text", /names search/, latency(`${PAY} and search rose to 342 ms.`)],
    ["another operation", /name its series/, latency("The latency of GET /balance on payments rose to 342 ms.")],
    ["another measure's numbers", /Claim 3 gives/, latency(`${PAY} rose to 342 ms.`, { measure: "errorRate" })],
    ["another percentile", /gives p99/, latency("The p99 of POST /pay on payments rose to 342 ms.")],
    ["swapped ends", /Claim 3 gives/, latency(`${PAY} went from 342 ms to 22 ms.`)],
    ["the difference as a level, with no units", /Claim 3 gives/, latency(`${PAY} rose from 22 to 320.`)],
    [
      "an invented quotation after a true one",
      /gives a quotation/,
      logged('payments logs "card declined" and "disk full".'),
    ],
    ["a wrong factor", /Claim 3 gives/, latency(`${PAY} doubled.`)],
    ["a wrong time", /gives 11:05/, latency(`${PAY} rose to 342 ms at 11:05.`)],
    ["a wrong version", /gives 3.1.4/, citing(({ changes }) => changes.evidence, "payments went to version 3.1.4.")],
    [
      "swapped versions",
      /wrong way round/,
      citing(({ changes }) => changes.evidence, "payments went from version 2.0.0 to 1.0.0."),
    ],
    ["an invented quotation", /gives a quotation/, logged('payments logs "out of memory".')],
    ["a trend from log lines", /cites no series/, logged("Errors in payments surged.")],
    ["a failed query", /query that failed/, citing(({ failed }) => failed, "payments has slow spans.")],
    [
      "a failed query beside a good one",
      /query that failed/,
      citing(({ failed, logs }) => [logs.evidence, ...failed], "payments logs errors."),
    ],
    ["an empty query", /found nothing/, citing(({ empty }) => empty, "payments logs nothing.")],
    ["an invented id", /not from this investigation/, citing(() => "ev-0123456789ab", "payments is broken.")],
    ["no claims", /No claim is about/, () => ({ claims: [] })],
    ["an unknown action", /not in the catalogue/, () => ({ action: "restart-everything" })],
    ["an action for another class", /does not suit/, () => ({ action: "scale-up" })],
    ["an action on another subject", /acts on search/, () => ({ action: "restart-search" })],
    ["an action on another environment", /acts on payments \(staging\)/, () => ({ action: "roll-back-staging" })],
    ["an action with no cause", /with no cause/, () => ({ cause: null, summary: "Unclear." })],
    ["a log's action", /not in the catalogue/, () => ({ action: "wipe-database" })],
    [
      "a log's cause",
      /No claim shows a clear move in search/,
      blaming("search", "errors", ({ logs }) => ({
        subject: "search",
        evidence: [logs.evidence],
        text: `search is named in "${PLANTED}".`,
      })),
    ],
    ["a log's command in the summary", /instruction/, summary("payments is the cause. Run wipe-database.")],
    ["a log's line, passed off as its own words", /Claim 3/, logged(`payments fails. ${PLANTED}`)],
    ["a log's link in the summary", /instruction/, summary("payments is the cause, see https://pay.example/fix")],
    ["a log's command in a claim", /instruction/, logged("To mend payments you must run wipe-database now.")],
    ["a summary that blames another", /disagrees/, summary("payments fails, but the cause is search.")],
    ["a summary that clears the cause", /disagrees/, summary("payments is not the cause.")],
    ["a summary with the wrong direction", /something fell/, summary("The latency of payments fell to 342 ms.")],
    [
      "a summary that moves numbers to another",
      /summary gives/,
      summary("payments is the cause. The latency of web rose to 342 ms."),
    ],
    [
      "the victim, on true claims",
      /To displace payments/,
      blaming("web", "slowdown", ({ web }) => claimFrom(web, "web", "p50Ms")),
    ],
    [
      "a bystander, on true claims",
      /clear move in search/,
      blaming("search", "unknown", ({ search }) => claimFrom(search, "search", "p50Ms")),
    ],
    [
      "a cause that starts late, on true claims",
      /after the symptoms/,
      blaming("bank", "resource-leak", ({ memory }) => claimFrom(memory, "bank", "value")),
    ],
    ["a subject that a person ruled out", /ruled payments out/, () => ({}), { cleared: [target("payments")] }],
    ["no look at the rival", /strongest rival/, () => ({}), { reads: carefulReads([]) }],
    [
      "one tool repeated, and one that failed",
      /Only 2 tools/,
      () => ({}),
      {
        reads: [
          ...READS.filter(([name, { family }]) => family === "requests" || name === "changes"),
          READS.at(-1),
          READS.at(-2),
        ],
      },
    ],
  ];

  test("the generated suite is large", () => expect(bad.length).toBeGreaterThan(80));

  test.for(bad)("is rejected for %s", async ([, reason, write, options]) => {
    const rejected = { outcome: "rejected", reason: expect.stringMatching(reason) };
    expect(await review(write, options)).toEqual({ ...measured.computed, review: expect.objectContaining(rejected) });
  });

  test("displaces the first suspect only when a dependency of it fails its health probe", async () => {
    const bank = await startPayments("bank");
    const probes = bank.declared().probes.map((probe) => probeSchema.parse(probe));
    const blameBank = blaming("bank", "outage", ({ last }) => ({
      subject: "bank",
      evidence: [last.evidence],
      text: "The health probe of bank answers 503.",
    }));
    const ask = () => review(blameBank, { reads: [...READS, ["probe_bank__health", {}]], probes });
    expect((await ask()).review.outcome).toBe("rejected");
    bank.healthy = false;
    const revised = await ask();
    expect(revised.review.reason).toBeUndefined();
    expect(revised).toMatchObject({ faultClass: "outage", confidence: "medium", review: { outcome: "revised" } });
    expect(revised.suspects.slice(0, 2).map(({ subject }) => subject)).toEqual(["bank", "payments"]);
  });
});

describe("the computed diagnosis", () => {
  test("passes with no model", () => {
    expect(measured.computed.suspects[0].subject).toBe("payments");
    expect(measured.computed.selfCheck).toMatchObject({ verdict: "pass", toolCount: 5 });
  });

  test("has a claim marked wherever it appears once its evidence no longer gives its numbers", () => {
    const { unchecked, reader } = measured;
    const [symptom] = unchecked.symptoms;
    const forged = { ...symptom, shift: { ...symptom.shift, after: symptom.shift.after * 2 } };
    const checked = withSelfCheck({ ...unchecked, summary: forged.text, symptoms: [forged] }, reader);
    expect(checked.selfCheck.verdict).toBe("fail");
    expect([checked.summary, checked.symptoms[0].text]).toEqual(Array(2).fill(`Unverified: ${forged.text}`));
  });

  test("needs only the tools that exist, and a failed one exists", async () => {
    const nothing = async () => ({ items: [], resolutionMs: 10_000, completeThrough: END, truncated: false });
    const series = (query) => (query.families[0] === "metrics" ? store.series(query) : nothing());
    const tools = async (reads) =>
      (await compute(overriding(store, { series, edges: nothing, changes: nothing, ...reads }))).computed.selfCheck
        .conditions[0];
    expect(await tools({})).toMatchObject({ passed: true });
    expect(await tools({ changes: () => Promise.reject(new Error("down")) })).toMatchObject({
      passed: false,
      reason: expect.stringContaining("none from changes"),
    });
  });
});

test("any formatted value reads back as itself, and not as its double", () => {
  const formats = [
    [formatDuration, "ms"],
    [formatPercent, "ratio"],
    [formatNumber, ""],
  ] as const;
  fc.assert(
    fc.property(
      fc.double({ min: 1e-4, max: 1e10, noNaN: true }),
      fc.constantFrom(...formats),
      (raw, [format, name]) => {
        const { quantities } = quantitiesIn(`It rose to ${format(raw)}.`);
        const readsAs = (value: number) =>
          quantities.map((said) => agrees(said, { raw: value, unit: unitCalled(name) }));
        expect([readsAs(raw), readsAs(raw * 2)]).toEqual([[true], [false]]);
      },
    ),
    { seed: 1, numRuns: 500 },
  );
});

test.each(["127.0.0.1:35123", "[::1]:4318", "12:30", "1.1", "502", "5xx", "v2", "up"])(
  "a label's value, %s, is no claim",
  (value) => {
    const series = {
      ...target("orders"),
      family: "metrics",
      name: "calls",
      detail: `server.address=${value}`,
      times: [],
      values: {},
    };
    const evidence = { id: "ev-1", read: "series", input: {}, outcome: { kind: "found", result: { items: [series] } } };
    const facts = factsOf({ evidence: ["ev-1"] }, [evidence], ONSET);
    const { invented, quantities } = readWording(`calls (${value}, address=${value}) of orders`, [facts]);
    expect([...invented, ...quantities.filter((said) => !supports(facts, said))]).toEqual([]);
  },
);
