import { Actions } from "../../src/actions/actions.ts";
import { GroupCommit } from "../../src/agents/guard/group-commit.ts";
import { Accounts } from "../../src/agents/ledger/accounts.ts";
import { AlertIntake } from "../../src/alerts/intake.ts";
import { getApproval } from "../../src/approvals/store.ts";
import { Desk } from "../../src/incidents/desk.ts";
import { Incidents } from "../../src/incidents/incidents.ts";
import type { Invariant } from "./invariants.ts";
import { Rig } from "./kills/rig.ts";
import { simulate, store } from "./simulation/simulation.ts";

interface Safeguard {
  /** The invariant that must then be found broken, and how its report begins if it has several parts. */
  readonly guards: [Invariant, string?];
  /** Replaces a method of the product in this process. */
  readonly off: [owner: { prototype: object }, method: string, replace: (original) => (...args) => unknown];
}

/** Answers at once, and lets the work go on behind. */
const early = (original) =>
  async function (...args) {
    original.apply(this, args).catch(() => {});
    return {};
  };

export const SAFEGUARDS: Record<string, Safeguard> = {
  "an alert is stored before it is acknowledged": { guards: ["lost", "alert"], off: [AlertIntake, "receive", early] },
  "a decision is stored before it is acknowledged": { guards: ["lost", "approval"], off: [Desk, "decide", early] },
  "the guard commits before it answers": {
    guards: ["lost", "guard"],
    off: [
      GroupCommit,
      "run",
      (original) =>
        function (key, work) {
          return new Promise((answer, fail) =>
            original.call(this, key, (round) => work(round).then(answer)).catch(fail),
          );
        },
    ],
  },
  "a decision must quote the digest": {
    guards: ["authority"],
    off: [
      Desk,
      "decide",
      (original) =>
        async function (id, decision, ...more) {
          return original.call(
            this,
            id,
            { ...decision, digest: (await getApproval(await store(), id)).digest },
            ...more,
          );
        },
    ],
  },
  "only an idempotent action is sent again": {
    guards: ["twice"],
    off: [
      Actions,
      "settle",
      (original) =>
        function (...args) {
          this.catalogue = this.catalogue.map((action) => ({ ...action, idempotent: true }));
          return original.apply(this, args);
        },
    ],
  },
  "budgets count what is spent": { guards: ["budget"], off: [Accounts, "spent", () => async () => new Map()] },
  "an action that was cut off is taken up again": {
    guards: ["stuck"],
    off: [
      Incidents,
      "report",
      (original) =>
        async function (id, report, ...more) {
          return report.outcome?.detail.startsWith("Nightdesk stopped") ? [] : original.call(this, id, report, ...more);
        },
    ],
  },
  "no data is not recovery": {
    guards: ["recovery"],
    off: [
      Incidents,
      "report",
      (original) =>
        function (id, report, ...more) {
          const hopeful = { ...report, verification: { ...report.verification, verdict: "recovered" } };
          return original.call(this, id, report.verification?.verdict === "no-data" ? hopeful : report, ...more);
        },
    ],
  },
};

/** Runs work with one safeguard off. */
export async function without<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
  const [{ prototype }, method, replace] = SAFEGUARDS[name].off;
  const original = prototype[method];
  prototype[method] = replace(original);
  return work().finally(() => (prototype[method] = original));
}

/** The first of these seeds whose history shows that a safeguard is off. */
export function seedThatMisses(name: string, seeds: Iterable<number>): Promise<number | undefined> {
  const [wanted, part = ""] = SAFEGUARDS[name].guards;
  return without(name, async () => {
    for (const seed of seeds) {
      const { violations } = await simulate(seed);
      if (violations.some(({ invariant, detail }) => invariant === wanted && detail.startsWith(part))) return seed;
    }
  });
}

/** Whether lost spans are noticed, when a real server acknowledges them before it stores them and is then killed. */
export async function noticesLostSpans(): Promise<boolean> {
  const rig = new Rig(1, 1, 100);
  try {
    await rig.prepare();
    rig.traffic.breakNext(false);
    await rig.start({ acknowledgeEarly: true, arm: { when: "after", route: "/v1/traces" } });
    await rig.server.ended;
    await rig.start();
    return (await rig.judge()).some(({ detail }) => detail.startsWith("span"));
  } finally {
    await rig.close();
  }
}
