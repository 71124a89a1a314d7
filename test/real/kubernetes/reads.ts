import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { HOUR } from "../../../src/core/time.ts";
import { openRunner } from "../../support/action-contract.ts";
import { scratch } from "../../support/cli.ts";
import { documentedRole, type Kubernetes } from "../../support/kubernetes.ts";

export function readTests(cluster: () => Kubernetes) {
  test("rollouts, returns, restarts and warnings are changes of the right subject", async () => {
    const space = await cluster().namespace("changes");
    // With no kubelet, only this strategy lets a rollout retire the old pods.
    await space.deploy("orders-v2", "registry:5000/orders:1.0");
    await space.patch("orders-v2", { strategy: { rollingUpdate: { maxUnavailable: "100%" } } });
    await space.deploy("orders-v2", "registry:5000/orders:2.0");
    await space.deploy("orders-v2", "registry:5000/orders:1.0");
    const annotations = { "kubectl.kubernetes.io/restartedAt": "2027-01-01T00:00:00Z" };
    await space.patch("orders-v2", { template: { metadata: { annotations } } });
    await space.patch("orders-v2", { template: { spec: { serviceAccountName: "missing" } } });
    await space.deploy("cart", "cart:7");

    const { sources } = await openRunner({
      subjects: { aliases: { "orders-v2": "orders" } },
      kubernetes: [{ ...space.settings, environment: "prod" }],
    });
    const orders = { subject: "orders", environment: "prod", namespace: "" };
    const changes = async (query: object) =>
      (await sources[0]?.reads.changes?.({ from: Date.now() - HOUR, to: Date.now() + HOUR, ...query }))?.items ?? [];
    await vi.waitFor(
      async () => {
        const found = await changes({ subjects: [orders] });
        expect(found.filter(({ kind }) => kind !== "event")).toMatchObject([
          { ...orders, kind: "deployment", version: "1.0", previousVersion: "" },
          { kind: "deployment", version: "2.0", previousVersion: "1.0" },
          { kind: "deployment", version: "1.0", previousVersion: "2.0" },
          { kind: "config", description: "Revision 5: changes serviceAccountName, serviceAccount" },
        ]);
        const events = found.filter(({ kind }) => kind === "event").map(({ description }) => description);
        expect(events).toContain("Restarted");
        expect(events).toContainEqual(expect.stringMatching(/^FailedCreate/));
      },
      { timeout: 60_000, interval: 200 },
    );
    expect(await changes({})).toContainEqual(expect.objectContaining({ subject: "cart", namespace: "changes" }));
    expect(await changes({ subjects: [{ ...orders, environment: "staging" }] })).toEqual([]);
    expect(await changes({ to: Date.now() - HOUR / 2 })).toEqual([]);
  });

  test("an exec plugin supplies the token, and one that hangs is given up on", async () => {
    const space = await cluster().namespace("plugins");
    const file = JSON.parse(readFileSync(space.settings.kubeconfig, "utf8"));
    const doctorWith = async (command: string, args: string[], timeout: string) => {
      const kubeconfig = join(scratch(), "kubeconfig");
      const users = [{ name: "nightdesk", user: { exec: { command, args } } }];
      writeFileSync(kubeconfig, JSON.stringify({ ...file, users }));
      return (await openRunner({ kubernetes: [{ ...space.settings, kubeconfig, timeout }] })).connections[0]?.check();
    };
    const credential = (token: string) => [JSON.stringify({ status: { token } })];
    expect(await doctorWith("echo", credential("nightdesk-token"), "60s")).toMatchObject([{ outcome: "ok" }]);
    await expect(doctorWith("echo", credential("stale"), "60s")).rejects.toThrow("wrong or has expired");
    await expect(doctorWith("sleep", ["3"], "50ms")).rejects.toThrow("it gave no answer");
  });

  test("the doctor names each missing verb, and a refused call is never silent", async () => {
    const rules = documentedRole().rules.filter(({ resources }) => !/events|scale$/.test(resources[0]));
    const space = await cluster().namespace("stingy", rules);
    await space.deploy("orders", "orders:1");
    const action = (name: string, subject: string, kubernetes: object) => ({ name, target: { subject }, kubernetes });
    const { connections, sources, propose, run } = await openRunner({
      kubernetes: [space.settings, { ...space.settings, environment: "dev", context: "absent" }],
      actions: [
        action("grow", "orders", { do: "scale", max: 4 }),
        action("bounce", "orders", { do: "restart" }),
        action("typo", "oders", { do: "rollback" }),
      ],
    });
    expect((await connections[0]?.check())?.map(({ outcome, text }) => `${outcome}: ${text}`)).toEqual([
      `failed: Cannot read rollouts and events in stingy: add "list" on events to Nightdesk's Role in stingy.`,
      `failed: grow cannot run: add "patch" on deployments/scale (group apps) to Nightdesk's Role in stingy.`,
      "ok: bounce found stingy/orders, and may change it.",
      'failed: typo cannot run: it answered 404: deployments.apps "oders" not found',
    ]);
    await expect(connections[1]?.check()).rejects.toThrow('the kubeconfig has no context "absent"');
    await expect(sources[0]?.reads.changes?.({ from: 0, to: Date.now() })).rejects.toThrow(
      'cannot list resource "events"',
    );
    expect(await run(await propose())).toEqual({ kind: "failed", detail: expect.stringContaining("cannot patch") });
  });
}
