import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { MINUTE } from "../../src/core/time.ts";
import { card, flawsOf, openPage, PHONE, phase, press } from "../support/browser.ts";
import { BAD, startPayments } from "../support/payments.ts";
import { openStage } from "../support/stage.ts";

test("trouble is reported, accepted, asked about and written up from a phone", async (context) => {
  const payments = await startPayments();
  const stage = await openStage({ detection: { learning: "1d" } }, [payments]);
  await stage.pass(10 * MINUTE);
  payments.release(BAD);
  await stage.pass(4 * MINUTE);
  const page = await openPage(context, { ...PHONE, timezoneId: "Asia/Tokyo" });
  await page.clock.setFixedTime(stage.now());
  await page.goto((await stage.api.post("/sign-in-links", { name: "on-call" })).url);
  const report = async () => {
    await page.getByRole("navigation").getByRole("link", { name: "Incidents" }).click();
    await press(page, "Report trouble");
    await page.getByRole("dialog").getByRole("textbox").fill("<i>payments</i> failing since 21:10");
    await press(page.getByRole("dialog"), "Investigate");
    await page.getByText("Read as payments, since 1 Mar 21:10 (Asia/Tokyo)").first().waitFor();
  };

  await report();
  await press(card(page, "Is this the cause?"), "Accept");
  await page.getByText("Accepted by on-call.").waitFor();
  await page.getByLabel("Ask about this incident").fill("what changed?");
  await press(page, "Ask");
  await card(page, "Questions").getByText("2.0.0").first().waitFor();
  await press(page, "Close");
  await phase(page, "Closed");
  const download = page.waitForEvent("download");
  await press(page, "Download as HTML");
  expect(readFileSync(await (await download).path(), "utf8")).toContain("&lt;i&gt;payments");

  await stage.pass(MINUTE);
  await report();
  await card(page, "Similar incidents").getByRole("link", { name: "Bad release of payments" }).waitFor();
  expect(await flawsOf(page)).toEqual([]);
});
