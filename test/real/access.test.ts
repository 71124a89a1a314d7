import { spawn } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { expect, test, vi } from "vitest";
import { MINUTE } from "../../src/core/time.ts";
import { guardedAgent } from "../support/agents.ts";
import { alertOf, messageOf } from "../support/alerts.ts";
import { card, flawsOf, openPage, press, visit } from "../support/browser.ts";
import { CLI, nightdesk, scratch } from "../support/cli.ts";
import { startIdentityProvider } from "../support/identity-provider.ts";
import { carefulModel } from "../support/inquiry.ts";
import { listen } from "../support/loopback.ts";
import { startModelServer } from "../support/model-servers.ts";
import { logs, traces } from "../support/otlp.ts";
import { BAD, GOOD, startPayments } from "../support/payments.ts";
import { startSlack } from "../support/slack.ts";
import { BUCKET, openStage } from "../support/stage.ts";

const PATIENCE = { timeout: 60_000, interval: 20 };

test("two people sign in through a proxy and approve a fix, one from a terminal, while a viewer looks on", async (context) => {
  const proxy = await listen((incoming, response) => {
    const headers = { ...incoming.headers, host: new URL(stage.server.url).host, "x-forwarded-for": "192.0.2.1" };
    const onward = request(stage.server.url + incoming.url, { method: incoming.method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    incoming.pipe(onward.on("error", () => response.destroy()));
  });
  context.onTestFinished(proxy.close);
  // Another name than the provider's, so that the two are different sites and share no cookie.
  const publicUrl = `http://localhost:${proxy.port}`;
  const idp = await startIdentityProvider(publicUrl, {
    lead: { email: "lead@example.com", groups: ["on-call", "payments"] },
    deputy: { email: "deputy@example.com", groups: ["on-call", "payments"] },
    reader: { email: "reader@example.com", groups: ["staff"] },
  });
  const payments = await startPayments();
  const stage = await openStage(
    {
      ...payments.declared(),
      publicUrl,
      sso: { ...idp.settings, roles: { viewer: "staff", approver: "on-call" } },
      notifications: { teams: [{ name: "payments", owns: ["payments"] }] },
      approvals: [{ people: 2, ownerOnly: true }],
      agents: [{ name: "refunds" }],
    },
    [payments],
  );
  await stage.pass(20 * BUCKET);
  payments.release(BAD);
  await stage.pass(6 * BUCKET, 2 * BUCKET);
  const { id } = await stage.incident();

  const page = await openPage(context);
  await page.clock.setFixedTime(stage.now());
  const signIn = async (account: string, path: string) => {
    await page.goto(publicUrl + path);
    await page.getByRole("heading", { name: "Sign in" }).waitFor();
    await press(page, "Continue with single sign-on");
    await page.getByRole("textbox", { name: "Account" }).fill(account);
    await press(page, "Log in");
    await page.getByRole("button", { name: `Account: ${account}@example.com` }).waitFor();
    expect([page.url(), await page.context().cookies(publicUrl)]).toEqual([publicUrl + path, []]);
  };
  const signOut = async () => {
    await page.getByRole("button", { name: /^Account/ }).click();
    await page.getByRole("menuitem", { name: "Sign out" }).click();
    await page.getByRole("heading", { name: "Sign in" }).waitFor();
    await page.context().clearCookies();
  };
  const question = card(page, "Approve this fix?");
  const controls = () => page.locator("main").getByRole("button").allInnerTexts();

  await page.goto(`${publicUrl}/sso/callback?code=planted&state=planted`);
  await page.getByText("That sign-in did not begin in this tab").waitFor();
  expect(await flawsOf(page)).toEqual([]);

  await signIn("reader", `/incidents/${id}`);
  await question.getByText("Needs two people from the team payments.").waitFor();
  expect((await controls()).join()).not.toMatch(/Approve|Reject|Redirect|Acknowledge|Close|Snooze|Accept|Ask/);
  await visit(page, "Agents");
  await card(page, "1 agent").waitFor();
  expect((await controls()).join()).not.toMatch(/Pause|Shadow all/);
  await visit(page, "Settings");
  await card(page, "Audit log").getByText("signed in by single sign-on, as viewer").waitFor();
  expect((await controls()).join()).not.toMatch(/Freeze|New window/);
  await signOut();

  await signIn("lead", "/approvals");
  await press(question, "Approve");
  await question.getByText("Approved by lead@example.com. Needs one more person").waitFor();
  expect(await question.getByRole("button").allInnerTexts()).toEqual(expect.not.arrayContaining(["Approve"]));
  expect([await flawsOf(page), payments.releases]).toEqual([[], []]);
  await signOut();

  const env = { XDG_CONFIG_HOME: scratch() };
  const login = spawn(process.execPath, [CLI, "login", publicUrl], { env });
  context.onTestFinished(() => void login.kill());
  expect(String(await once(login.stderr, "data"))).toMatch(`Open ${publicUrl}/terminal`);
  await signIn("deputy", "/terminal");
  await press(page, "Make the link");
  login.stdin.write(`${await page.locator("main pre").innerText()}\n`);
  expect(await once(login, "exit")).toEqual([0, null]);
  const { stdout } = await nightdesk(["approve", id], env);
  expect(stdout).toMatch(/Approved by lead@example.com. Needs one more person[\s\S]*is approved/);
  await stage.settle();
  expect(payments.releases).toMatchObject([{ version: GOOD }]);
});

test("no URL from telemetry, an alert, an agent or a model is fetched, by the server, a browser or Slack", async (context) => {
  const bites: string[] = [];
  const bait = await listen((incoming, response) => response.end(String(bites.push(incoming.url))));
  context.onTestFinished(bait.close);
  const lure = (from: string) => `${bait.url}/${from} ![x](${bait.url}/${from}.png) <img src=${bait.url}/${from}.gif>`;

  const lured = [
    ["fetch", { url: `${bait.url}/tool` }],
    ["probe", { name: `${bait.url}/probe` }],
    ["mcp", { server: bait.url, tool: "get", arguments: {} }],
    ["logs", { subject: "payments" }],
  ];
  const script = carefulModel(
    ["payments-web"],
    () => ({ summary: `payments is the cause. See ${lure("model")}` }),
    lured,
  );
  const [model, slack, payments] = [
    await startModelServer("google", script),
    await startSlack(),
    await startPayments(),
  ];
  const agents = [{ name: "refunds", rules: [{ name: "all", when: "true", decision: "hold" }] }];
  const settings = { ...payments.declared(), agents, notifications: slack.notifications() };
  const stage = await openStage(settings, [payments], model.environment);
  await stage.pass(20 * BUCKET);

  payments.release(BAD);
  const attributes = { "url.full": `${bait.url}/span`, "http.url": `${bait.url}/span`, "server.port": bait.port };
  const span = { service: "payments", version: BAD, id: 1, start: stage.now(), ms: 5, name: `GET ${bait.url}/name` };
  const many = Array.from({ length: 20 }, (_, index) => 1e6 + index);
  const { telemetry, notifier } = stage.server.nightdesk;
  await telemetry.ingest(traces(...many.map((trace) => ({ ...span, trace, attributes, error: lure("error") }))));
  await telemetry.ingest(
    logs(...many.map(() => ({ service: "payments", time: stage.now(), severity: 17, body: lure("log") }))),
  );
  await stage.pass(3 * MINUTE, MINUTE);

  const links = (...names: string[]) => Object.fromEntries(names.map((name) => [name, `${bait.url}/${name}`]));
  for (const vendor of ["alertmanager", "grafana"]) {
    const alert = alertOf({ service: vendor, instance: bait.url }, stage.now(), {
      ...links("generatorURL", "silenceURL", "dashboardURL", "panelURL", "imageURL"),
      annotations: { summary: lure("alert"), ...links("runbook_url") },
    });
    await stage.api.post(`/alerts/${vendor}`, messageOf([alert], links("externalURL")));
  }
  await (await guardedAgent(stage)).ask("open", links("url"), { request: lure("request") });
  await stage.pass(MINUTE);
  await notifier.flush();

  const page = await openPage(context);
  await page.clock.setFixedTime(stage.now());
  await page.goto((await stage.api.post("/sign-in-links", { name: "on-call" })).url);
  await visit(page, "Approvals");
  await page.getByText(`${bait.url}/request`).first().waitFor();
  await page.goto(`${stage.server.url}/incidents/${(await stage.incidents())[0].id}`);
  await card(page, "Cause: payments")
    .getByRole("link", { name: /payments logs/ })
    .click();
  await page.getByRole("dialog").getByText(`${bait.url}/log.png`).first().waitFor();
  let seen = "";
  for (const { id, title } of await stage.incidents()) {
    await stage.api.post(`/incidents/${id}/close`);
    await stage.settle();
    await page.goto(`${stage.server.url}/incidents/${id}`);
    await page.getByRole("heading", { name: title }).first().waitFor();
    await card(page, "Postmortem").waitFor();
    seen += await page.locator("main").textContent();
    expect(await page.locator("main img").count()).toBe(0);
    // Saved to a file, a postmortem has no header to protect it.
    await page.goto("about:blank");
    await page.setContent(await stage.api.text(`/incidents/${id}/postmortem?format=html`));
    const markdown = await stage.api.text(`/incidents/${id}/postmortem`);
    expect(markdown.replace(/`.*?`/g, "")).not.toMatch(/(?<!\\)(!\[x\]|<img)/);
  }
  await notifier.flush();

  // The bait was in front of each of them.
  expect(seen).toMatch(`${bait.url}/alert.png`);
  expect(model.heard.map(({ raw }) => raw).join()).toMatch("/model.png");
  expect(slack.messages.map(({ shown }) => shown).join()).toMatch(`${bait.url}/alert`);
  expect(slack.messages.flatMap(({ unfurled }) => unfurled)).toEqual([]);
  expect(bites).toEqual([]);

  // Were markup ever to get in, the console's policy would still stop it.
  const bare = await page.context().browser().newPage();
  await bare.goto(stage.server.url);
  const load = (src) => new Promise((end) => Object.assign(new Image(), { onload: end, onerror: end, src }));
  await bare.evaluate(load, `${bait.url}/stopped`);
  await bare.goto(`${bait.url}/control`);
  await vi.waitFor(() => expect(bites[0]).toBe("/control"), PATIENCE);
  await bare.close();
});
