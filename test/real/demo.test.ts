import { once } from "node:events";
import { createServer } from "node:net";
import { expect, test } from "vitest";
import { card, flawsOf, openPage, PHONE, phase, press } from "../support/browser.ts";
import { SIGN_IN_LINK, spawnDemo } from "../support/demo.ts";

const DRILLS = [
  { drill: "Ship a bad release", title: "Bad release of payments", fix: /^Roll payments back to 2\.4\.0$/ },
  { drill: "Leak connections", title: "Resource leak in orders", fix: /^Restart Orders$/ },
  { drill: "Overload Orders", title: "Overload of orders", fix: /^Scale Orders to a capacity of \d+$/ },
];

// The shop's latency is real, and a baseline learned while other tests starve the processor can hide the overload.
const ON_A_BUSY_HOST = { timeout: 600_000, retry: 1 };

test.concurrent("each fault in turn goes from its button to a verified recovery", ON_A_BUSY_HOST, async (context) => {
  const demo = spawnDemo(context, ["--calm", "--port", "0"]);
  const page = await openPage(context);
  const go = (name: string) => page.getByRole("navigation").getByRole("link", { name }).click();
  await page.goto(await demo.printed(SIGN_IN_LINK));

  for (const { drill, title, fix } of DRILLS) {
    await go("Overview");
    await page.getByRole("heading", { name: "Everything is healthy" }).waitFor();
    await press(page, drill);
    await page.getByRole("heading", { level: 1, name: title }).waitFor();
    await card(page, "Approve this fix?").getByRole("heading", { name: fix }).waitFor();
    await press(page, "Approve");
    await phase(page, "Verifying");
    expect(await flawsOf(page)).toEqual([]);
    await phase(page, "Recovered");
    await card(page, "Postmortem")
      .getByRole("heading", { name: `Postmortem: ${title}` })
      .waitFor();
  }
  expect(await flawsOf(page)).toEqual([]);

  await go("Incidents");
  await page.getByRole("heading", { level: 1, name: "Incidents" }).waitFor();
  const rows = page.getByRole("main").getByRole("listitem");
  await rows.first().waitFor();
  expect(await rows.locator("strong").allTextContents()).toEqual(DRILLS.map(({ title }) => title).toReversed());
});

test.concurrent("a newcomer who does nothing is brought a proposal, and Ctrl-C leaves nothing", async (context) => {
  const page = await openPage(context, PHONE);
  const squatter = createServer().listen(4318, "127.0.0.1");
  // Whoever else has the port may let go of it at any moment.
  const isHeld = await once(squatter, "listening").catch(() => false);
  const demo = spawnDemo(context, []);
  const link = await demo.printed(SIGN_IN_LINK).finally(() => squatter.close());
  if (isHeld) expect(new URL(link).port).not.toBe("4318");
  await page.goto(link);

  await demo.printed(/the demo pressed Ship a bad release for you/);
  await page.getByText("Fire drill: Ship a bad release, started by the demo").waitFor();
  await card(page, "Approve this fix?").getByRole("heading", { name: "Roll payments back to 2.4.0" }).waitFor();
  expect(await flawsOf(page)).toEqual([]);
  await page.goto("about:blank");

  const children = demo.children();
  expect(children).toHaveLength(5);
  demo.child.kill("SIGINT");
  expect(await demo.exited).toBe(0);
  expect(demo.files()).toEqual([]);
  await demo.gone(children);
});

test.concurrent("kill -9 of the demo leaves no process and no data", async (context) => {
  const demo = spawnDemo(context, ["--port", "0"]);
  await demo.printed(SIGN_IN_LINK);
  const children = demo.children();
  expect(children).toHaveLength(5);
  expect(demo.files()).toHaveLength(1);
  demo.child.kill("SIGKILL");
  await demo.gone(children);
  expect(demo.files()).toEqual([]);
});

test.concurrent("an agent that loops on a slow service is one incident: the service is fixed and the agent paused", async (context) => {
  const { code, output } = await spawnDemo(context, ["--port", "0", "--inject", "slow-payments", "--approve"]).finished;
  expect(output).toMatch(
    /Pausing refunds.*approved "Restart payments".*refunds was resumed.*# Postmortem: \w+ in payments/s,
  );
  expect(output).toContain("Recovered after the fix");
  expect(code).toBe(0);
});

test.concurrent.for([
  [["--inject", "meteor"], "The faults are overload, bad-release, connection-leak"],
  [["--approve"], "--approve needs a fault"],
  [["--inject", "Bad_Release", "--approve", "--deny"], "cannot be used with"],
] as const)("%j is refused", async ([args, reason], context) => {
  expect(await spawnDemo(context, [...args]).finished).toEqual({ code: 1, output: expect.stringContaining(reason) });
});
