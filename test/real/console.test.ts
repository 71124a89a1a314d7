import { expect, type TestContext, test } from "vitest";
import { guardedAgent } from "../support/agents.ts";
import { card, flawsOf, openPage, PHONE, phase, press } from "../support/browser.ts";
import { type TestSpan, traces } from "../support/otlp.ts";
import { BAD, GOOD, startPayments } from "../support/payments.ts";
import { BUCKET, openStage } from "../support/stage.ts";

const MARKUP = '<img src=x onerror="document.title=1"> **bold** [link](/x)';

type Stage = Awaited<ReturnType<typeof openStage>>;

async function signIn(context: TestContext, stage: Stage, options = {}) {
  const page = await openPage(context, options);
  await page.clock.setFixedTime(stage.now());
  await page.goto((await stage.api.post("/sign-in-links", { name: "on-call" })).url);
  return page;
}

async function badRelease() {
  const payments = await startPayments();
  const stage = await openStage(payments.declared(), [payments]);
  await stage.pass(20 * BUCKET);
  payments.release(BAD);
  await stage.pass(6 * BUCKET, BUCKET);
  return { payments, stage };
}

test("a proposal is rejected, redirected, and then decided elsewhere", async (context) => {
  const { payments, stage } = await badRelease();
  const page = await signIn(context, stage);
  const answer = async (button: string, note: string, submit: string) => {
    await press(page, button);
    await page.getByRole("dialog").getByRole("textbox").fill(note);
    expect(await flawsOf(page)).toEqual([]);
    await press(page.getByRole("dialog"), submit);
    await page.getByRole("log").getByText(note).waitFor();
  };
  const statuses = async () => (await stage.incident()).approvals.map(({ status }) => status);

  await card(page, "Approve this fix?").getByRole("link", { name: "Bad release of payments" }).click();
  await press(page, "Acknowledge");
  await page.getByText("Acknowledged by on-call").waitFor();
  await card(page, "Cause: payments")
    .getByRole("link", { name: /rose from 0% to 100%/ })
    .first()
    .click();
  await page.reload();
  await page.getByRole("dialog", { name: "Evidence" }).getByText("During: 100%").waitFor();
  expect(await flawsOf(page)).toEqual([]);
  await page.keyboard.press("Escape");

  await answer("Reject", "not during the sale", "Reject");
  await phase(page, "Needs a person");
  await answer("Redirect", "the sale is over", "Investigate again");
  await phase(page, "Awaiting approval");
  await answer("Redirect", "look at payments once more", "Investigate again");
  await expect.poll(statuses, { timeout: 60_000 }).toEqual(["rejected", "redirected", "pending"]);
  expect(payments.releases).toEqual([]);

  await page.getByRole("navigation").getByRole("link", { name: "Approvals" }).click();
  await card(page, "Approve this fix?").waitFor();
  await stage.decide((await stage.incident()).approvals.at(-1), "approve");
  await page.getByText("Nothing is waiting for a decision").waitFor();
  expect(payments.releases).toMatchObject([{ version: GOOD }]);
});

test("a kind of approval that the console does not know is shown in the server's words", async (context) => {
  const { stage } = await badRelease();
  const [approval] = (await stage.incident()).approvals;
  const page = await signIn(context, stage);
  const items = [{ ...approval, request: { kind: "not-invented-yet" } }];
  await card(page, "Approve this fix?").waitFor();
  await page.route("**/api/v1/approvals?*", (route) => route.fulfill({ json: { items } }));
  await page.reload();

  await card(page, "Approve this?").getByText(`Proposed: "Roll payments back to ${GOOD}"`).waitFor();
  await press(page, "Approve");
  await expect.poll(async () => (await stage.incident()).approvals[0].status, { timeout: 60_000 }).toBe("approved");
});

test("an agent's held call is let through, and its damage is reviewed call by call", async (context) => {
  const tools = {
    send_parcel: { value: "args.units", currency: "USD", limits: { arguments: { units: { max: 100 } } } },
  };
  const rules = [{ name: "gifts", tools: ["send_gift"], when: "true", decision: "hold" }];
  const stage = await openStage({ agents: [{ name: "stock", tools, rules }] });
  const agent = await guardedAgent(stage, "stock");
  const page = await signIn(context, stage);

  expect(await agent.ask("send_gift", { to: MARKUP })).toMatchObject({ decision: "hold" });
  await card(page, "Let this call through?").getByText("stock wants to call send_gift").waitFor();
  expect(await flawsOf(page)).toEqual([]);
  await press(page, "Approve");
  await card(page, "Let this call through?").waitFor({ state: "detached" });
  expect((await stage.api.get("/approvals")).items).toMatchObject([{ status: "approved", settledBy: "on-call" }]);

  const unguarded = (units: number): TestSpan => {
    const attributes = {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.agent.name": "stock",
      "gen_ai.tool.name": "send_parcel",
      "gen_ai.tool.call.arguments": JSON.stringify({ units }),
    };
    return { service: "stock", trace: units, id: 1, kind: "internal", start: stage.now(), ms: 5, attributes };
  };
  await stage.server.nightdesk.telemetry.ingest(traces(unguarded(200), unguarded(300)));
  await stage.server.nightdesk.filler.fill();
  await stage.pass(4 * BUCKET, BUCKET);
  await page.clock.setFixedTime(stage.now());
  await card(page, "Open incidents").getByRole("link").click();
  await card(page, "Agents and exposure").waitFor();
  await page.getByRole("checkbox", { name: /200 USD/ }).uncheck();
  expect(await flawsOf(page)).toEqual([]);
  await press(page, "Count as lost");
  await card(page, "Agents and exposure").getByText("Left to stand1 call worth 200 USD").waitFor();
  await card(page, "Agents and exposure").getByText("Lost1 call worth 300 USD").waitFor();
  await Promise.all([page.waitForResponse("**/resume"), press(page, "Resume stock")]);
  await stage.pass(BUCKET);
  await page.getByRole("button", { name: "Resume stock" }).waitFor({ state: "detached" });
});

test("markup in telemetry shows as text, on a phone", async (context) => {
  let [trace, error] = [0, undefined as string | undefined];
  const traffic = (from: number) => {
    const span = (index: number): TestSpan => {
      return { service: MARKUP, name: MARKUP, trace: ++trace, id: 1, start: from + index * 500, ms: 20, error };
    };
    return traces(...Array.from({ length: 40 }, (_, index) => span(index)));
  };
  const stage = await openStage({}, [{ traffic }]);
  const page = await signIn(context, stage, PHONE);
  const showsAsText = async (where: ReturnType<typeof card>) => {
    await where.getByText(MARKUP).first().waitFor();
    expect(await page.locator('main img, main a[href="/x"], main strong:text-is("bold")').count()).toBe(0);
    expect(await flawsOf(page)).toEqual([]);
  };

  await card(page, "Connect a service").waitFor();
  expect(await flawsOf(page)).toEqual([]);
  await stage.pass(20 * BUCKET);
  error = MARKUP;
  await stage.pass(6 * BUCKET, BUCKET);
  await page.clock.setFixedTime(stage.now());
  await showsAsText(card(page, "Services and agents"));

  await card(page, "Open incidents").getByRole("link").click();
  await showsAsText(page.getByRole("log"));
  await card(page, /^Cause: /)
    .getByRole("link")
    .first()
    .click();
  await showsAsText(page.getByRole("dialog"));
  await press(page, "Dismiss");
  await press(page, "Close");
  await showsAsText(card(page, "Postmortem"));
});
