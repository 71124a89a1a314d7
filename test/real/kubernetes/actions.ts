import { describe, expect, test } from "vitest";
import { actionContract, openRunner } from "../../support/action-contract.ts";
import type { Kubernetes } from "../../support/kubernetes.ts";
import { startRelay, type Write } from "./relay.ts";

const RESTARTED = {
  template: { metadata: { annotations: { "kubectl.kubernetes.io/restartedAt": "2027-01-01T00:00:00Z" } } },
};

export function actionTests(cluster: () => Kubernetes) {
  let count = 0;

  /** A namespace of its own, where orders has gone from 1.0 to 2.0. */
  async function shop(kubernetes: object, more: object = {}) {
    const space = await cluster().namespace(`shop-${++count}`);
    await space.deploy("orders", "shop/orders:1.0");
    await space.deploy("orders", "shop/orders:2.0");
    const { kubeconfig, ...relay } = await startRelay(cluster());
    const settings = {
      kubernetes: [{ ...space.settings, kubeconfig, environment: "prod" }],
      actions: [{ name: "fix", target: { subject: "orders", environment: "prod" }, kubernetes, ...more }],
    };
    return { ...relay, space, settings, state: async () => (await space.settled("orders")).spec };
  }

  const merged = ({ path, body: { spec } }: Write) => [`PATCH ${path} `, JSON.stringify({ spec })];

  actionContract(
    "rollback",
    async () => {
      const bench = await shop({ do: "rollback" });
      return {
        ...bench,
        shown: ({ path, body }: Write) => [`PATCH ${path} `, `→ ${body.at(-1).value.spec.containers[0].image}`],
        disturb: () => bench.space.deploy("orders", "shop/orders:2.1"),
      };
    },
    { enforced: true },
  );

  actionContract(
    "restart",
    async () => {
      const bench = await shop({ do: "restart" });
      return { ...bench, shown: merged, disturb: () => bench.space.patch("orders", RESTARTED) };
    },
    { enforced: true, undo: false },
  );

  actionContract(
    "scale",
    async () => {
      const bench = await shop({ do: "scale", max: 10 });
      return { ...bench, shown: merged, disturb: () => bench.space.patch("orders", { replicas: 3 }) };
    },
    { enforced: true },
  );

  describe("a rollback", () => {
    test("looks past restarts, outlives scaling, removes what the release added, and is not itself rolled back", async () => {
      const { space, settings, race } = await shop({ do: "rollback" });
      const good = (await space.get("orders")).spec.template;
      const env = [{ name: "DSN", value: "hunter2" }];
      await space.deploy("orders", "", { containers: [{ name: "app", image: "shop/orders:3.0", env }] });
      await space.patch("orders", RESTARTED);
      const { propose, run, reader } = await openRunner(settings);
      const proposal = await propose();
      expect(proposal.title).toBe("Roll orders back to revision 2 (2.0)");
      expect(proposal.preview).toContain("shop/orders:3.0 → shop/orders:2.0; changes containers.app.env");
      expect(JSON.stringify([proposal, reader.evidence])).not.toContain("hunter2");

      race(() => space.patch("orders", { replicas: 5 }));
      expect(await run(proposal)).toMatchObject({ kind: "done" });
      const { spec } = await space.settled("orders");
      expect([spec.template, spec.replicas]).toEqual([good, 5]);
      await expect(propose()).rejects.toThrow("it has been rolled back already, from revision 4");

      await space.deploy("orders", "", { containers: [{ name: "app", image: "shop/orders:3.0", env }] });
      expect((await propose()).title).toBe("Roll orders back to revision 5 (2.0)");
    });

    test("is refused when paused, or when its revision or its Deployment is gone", async () => {
      const { space, settings, writes } = await shop({ do: "rollback" });
      const { propose, run } = await openRunner(settings);
      const proposal = await propose();
      const refusal = async () => (await run(proposal)).detail;
      const apps = `/apis/apps/v1/namespaces/${space.name}`;
      await space.patch("orders", { paused: true });
      expect(await refusal()).toContain("paused");
      await space.patch("orders", { paused: false });
      await cluster().call("DELETE", `${apps}/replicasets/${proposal.arguments.replicaSet}`);
      expect(await refusal()).toContain("revision 1 is no longer kept");
      await expect(propose()).rejects.toThrow("it has no earlier revision");
      await cluster().call("DELETE", `${apps}/deployments/orders`);
      expect(await refusal()).toContain('"orders" not found');
      await space.deploy("orders", "shop/orders:2.0", { terminationGracePeriodSeconds: 5 });
      expect(await refusal()).toContain("no longer the same Deployment");
      expect(writes()).toEqual([]);
    });
  });

  test("scaling keeps to its maximum and its condition, and does not fight an autoscaler", async () => {
    const { space, settings } = await shop({ do: "scale", max: 3 }, { when: "live.replicas > 1" });
    const { propose } = await openRunner(settings);
    expect((await propose()).title).toBe("Scale orders from 2 to 3 replicas");
    await space.patch("orders", { replicas: 0 });
    await expect(propose()).rejects.toThrow("`live.replicas > 1` does not hold");
    await space.patch("orders", { replicas: 2 });
    await cluster().call("POST", `/apis/autoscaling/v2/namespaces/${space.name}/horizontalpodautoscalers`, {
      metadata: { name: "by-cpu" },
      spec: { maxReplicas: 9, scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "orders" } },
    });
    await expect(propose()).rejects.toThrow("the autoscaler by-cpu sets its replicas");
  });
}
