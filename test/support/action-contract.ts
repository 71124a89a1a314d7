import { describe, expect, onTestFinished, test } from "vitest";
import { Actions } from "../../src/actions/actions.ts";
import { parseConfig } from "../../src/config/load.ts";
import { openIntegrations } from "../../src/connections/integrations.ts";
import { randomId } from "../../src/core/digest.ts";
import { createRedactor } from "../../src/core/redact.ts";
import { Lookups } from "../../src/investigate/lookups/lookups.ts";
import { Probes } from "../../src/investigate/probes.ts";
import { Reader } from "../../src/investigate/reader.ts";
import type { Source } from "../../src/sources/source.ts";

/** The action runner on a configuration, wired as the server wires it. It acts with the first action. */
export async function openRunner(settings: object, environment: Record<string, string> = {}) {
  const config = parseConfig(JSON.stringify(settings), "nightdesk.yaml", environment);
  const [clock, redact] = [Date.now, createRedactor(config.secrets)];
  const integrations = await openIntegrations({ config, environment, clock, redact });
  onTestFinished(() => integrations.close());
  const { operations } = integrations;
  const probes = new Probes(config.probes);
  const lookups = new Lookups(config.lookups, redact);
  const reader = new Reader({ source: {} as Source, probes, lookups, operations, clock, newId: randomId });
  const actions = new Actions(config.actions, redact, clock, operations);
  const propose = () => actions.propose(config.actions[0] as never, "It suits.", reader);
  /** As the workflow does after an approval. */
  async function run(proposal: Awaited<ReturnType<typeof propose>>) {
    const objection = await actions.recheck(proposal, reader);
    return objection
      ? { kind: "refused", detail: objection }
      : actions.perform(proposal, randomId("apr"), reader, async () => true);
  }
  return { ...integrations, actions, reader, propose, run };
}

/** A live target with one action on it. */
export interface Bench {
  readonly settings: object;
  readonly environment?: Record<string, string>;
  /** What the action changes, read without Nightdesk. */
  state(): unknown;
  /** The writes that have reached it. */
  writes(): unknown[];
  /** What a preview must say for this write. */
  shown(write: never): string[];
  /** Someone else changes what the proposal rests on. */
  disturb(): unknown;
  /** The next write takes effect and is never answered, or is lost on its way. */
  cut(when: "after" | "before"): unknown;
  /** Runs this between Nightdesk's last look and its next write, where the API can enforce a precondition. */
  race?(meanwhile: () => unknown): void;
}

/** What every kind of action promises. */
export function actionContract(kind: string, open: () => Promise<Bench>, { undo = true, enforced = false } = {}) {
  async function proposed() {
    const bench = await open();
    const runner = await openRunner(bench.settings, bench.environment);
    return { bench, runner, before: await bench.state(), proposal: await runner.propose() };
  }

  describe(kind, () => {
    test(`sends what it previewed, once${undo ? ", and its undo restores the target" : ""}`, async () => {
      const { bench, runner, before, proposal } = await proposed();
      expect(bench.writes()).toEqual([]);
      expect(proposal.evidence.length).toBeGreaterThan(0);
      for (const id of proposal.evidence) {
        expect(runner.reader.evidence.find((one) => one.id === id)?.outcome.kind).toBe("found");
      }

      expect(await runner.run(proposal)).toMatchObject({ kind: "done" });
      expect(await bench.state()).not.toEqual(before);
      for (const part of bench.shown(bench.writes()[0] as never)) expect(proposal.preview).toContain(part);
      expect(await runner.run(proposal)).toMatchObject({ kind: "refused" });
      expect(bench.writes()).toHaveLength(1);

      const back = runner.actions.proposeUndo(proposal);
      expect(back !== undefined).toBe(undo);
      if (!back) return;
      expect(await runner.run(back)).toMatchObject({ kind: "done" });
      for (const part of bench.shown(bench.writes()[1] as never)) expect(back.preview).toContain(part);
      expect(await bench.state()).toEqual(before);
    });

    test("is refused once the target has changed", async () => {
      const { bench, runner, proposal } = await proposed();
      await bench.disturb();
      expect(await runner.run(proposal)).toMatchObject({ kind: "refused" });
      expect(bench.writes()).toEqual([]);
    });

    test("is found done when cut off after taking effect, also by the next process", async () => {
      const { bench, runner, proposal } = await proposed();
      await bench.cut("after");
      expect(await runner.run(proposal)).toMatchObject({ kind: "done", detail: expect.stringMatching(/took effect/) });
      const next = await openRunner(bench.settings, bench.environment);
      const crash = { detail: "It stopped.", mayRepeat: async () => true };
      expect(await next.actions.settle(proposal, "apr-1", next.reader, crash)).toMatchObject({ kind: "done" });
      expect(bench.writes()).toHaveLength(1);
    });

    test("is left to a person when cut off with no sign of effect", async () => {
      const { bench, runner, before, proposal } = await proposed();
      await bench.cut("before");
      expect(await runner.run(proposal)).toMatchObject({ kind: "unknown" });
      expect(await bench.state()).toEqual(before);
      expect(bench.writes()).toHaveLength(1);
    });

    if (!enforced) return;
    test("does not overwrite a change made an instant before its write", async () => {
      const { bench, runner, proposal } = await proposed();
      let theirs: unknown;
      bench.race?.(async () => {
        await bench.disturb();
        theirs = await bench.state();
      });
      expect(await runner.run(proposal)).toMatchObject({ kind: "refused" });
      expect(await bench.state()).toEqual(theirs);
    });
  });
}
