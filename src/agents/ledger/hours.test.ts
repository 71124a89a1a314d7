import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scratch } from "../../../test/support/cli.ts";
import { HOUR } from "../../core/time.ts";
import { openState } from "../../state/database.ts";
import { Hours, workIn } from "./hours.ts";

test("a long period counts each hour of each agent once", async () => {
  const db = await openState(join(scratch(), "state.sqlite"));
  onTestFinished(() => db.destroy());
  const hours = new Hours();
  for (const subject of ["a", "b", "c"]) {
    const agent = { subject, environment: "", namespace: "" };
    for (let hour = 0; hour < 400; hour++) hours.addUsage({ agent, time: hour * HOUR, tokens: { input: hour } }, 1);
  }
  await db.transaction().execute((transaction) => hours.save(transaction));

  const work = await workIn(db, { from: 1.5 * HOUR, to: 399 * HOUR });
  const each = { calls: 398, inputTokens: (398 * 399) / 2 };
  expect([...work.values()].map(({ model }) => model)).toMatchObject([each, each, each]);
});
