import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { describe, expect, test, vi } from "vitest";
import { parse } from "yaml";
import { parseConfig } from "../../../src/config/load.ts";
import { openRunner } from "../../support/action-contract.ts";
import { scratch } from "../../support/cli.ts";
import type { Kubernetes } from "../../support/kubernetes.ts";
import { findProgram } from "../../support/programs.ts";

const CHART = fileURLToPath(new URL("../../../deploy/chart", import.meta.url));
const PATIENTLY = { timeout: 120_000, interval: 100 };
const REQUIRED = { image: "registry.example/nightdesk:1", secret: "keys" };

export function chartTests(cluster: () => Kubernetes) {
  async function helm(home: string, values: object) {
    const file = join(scratch(), "values.json");
    writeFileSync(file, JSON.stringify(values));
    const args = ["upgrade", "--install", "nightdesk", CHART, "--namespace", home, "--values", file];
    const env = { HOME: scratch(), KUBECONFIG: cluster().kubeconfigFor(cluster().server) };
    await promisify(execFile)(findProgram("helm", "deploy"), args, { env });
  }

  /** The API server admits only pods of the strictest standard here. */
  async function home(name: string) {
    const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
    await cluster().call("POST", "/api/v1/namespaces", { metadata: { name, labels } });
    const list = async (kind: string, api = "/api/v1") =>
      (await cluster().call("GET", `${api}/namespaces/${name}/${kind}`)).items;
    return {
      list,
      pods: (count: number) =>
        vi.waitFor(async () => {
          const pods = await list("pods");
          expect(pods).toHaveLength(count);
          return pods;
        }, PATIENTLY),
    };
  }

  /** Each right of the release's account in a namespace, beyond those that every account has. */
  async function rightsOf(homeName: string, namespace: string) {
    const [given, usual] = await Promise.all(
      ["nightdesk", "default"].map(async (account) => {
        const path = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews";
        const { status } = await cluster().call(
          "POST",
          path,
          { spec: { namespace } },
          await tokenOf(homeName, account),
        );
        return status.resourceRules.flatMap(({ verbs, resources, resourceNames = ["*"] }) =>
          verbs.flatMap((verb) => resources.flatMap((kind) => resourceNames.map((name) => `${verb} ${kind} ${name}`))),
        );
      }),
    );
    return given.filter((right) => !usual.includes(right)).sort();
  }

  async function tokenOf(namespace: string, account: string): Promise<string> {
    const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${account}/token`;
    return (await vi.waitFor(() => cluster().call("POST", path, { spec: {} }), PATIENTLY)).status.token;
  }

  describe("the chart", () => {
    test("makes one hardened pod on a volume, with no rights", async () => {
      const { pods, list } = await home("plain");
      const config = { actions: [{ name: "page", http: { url: "${HOOK_URL}", body: { text: "{{ a: 'b' }}" } } }] };
      await helm("plain", { ...REQUIRED, config });
      const [{ spec }] = await pods(1);
      expect(spec.volumes.map(({ name }) => name)).toEqual(["config", "data", "tmp"]);
      expect(spec.volumes[1].persistentVolumeClaim.claimName).toBe(
        (await list("persistentvolumeclaims"))[0].metadata.name,
      );
      expect(spec.containers[0]).toMatchObject({
        readinessProbe: { httpGet: { path: "/health?ignore=telemetry" } },
        livenessProbe: { httpGet: { path: "/health/live" } },
        securityContext: { readOnlyRootFilesystem: true },
      });
      expect(parse((await list("configmaps"))[0].data["nightdesk.yaml"])).toEqual(config);
      expect((await list("deployments", "/apis/apps/v1"))[0].spec.strategy).toEqual({ type: "Recreate" });
      expect(await rightsOf("plain", "plain")).toEqual([]);
    });

    test("gives replicas only on PostgreSQL, and keeps the volume that they replace", async () => {
      const { pods, list } = await home("large");
      await helm("large", { ...REQUIRED, replicas: 0 });
      await expect(helm("large", { ...REQUIRED, replicas: 3, engines: { clickhouse: true } })).rejects.toThrow(
        "needs engines.postgres",
      );
      await helm("large", { ...REQUIRED, replicas: 3, engines: { postgres: true, clickhouse: true } });
      const [{ spec }] = await pods(3);
      expect(spec.volumes.filter((volume) => volume.persistentVolumeClaim)).toEqual([]);
      expect(spec.containers[0].env.map(({ valueFrom }) => valueFrom.secretKeyRef.key)).toEqual(
        expect.arrayContaining(["NIGHTDESK_DATABASE_URL", "NIGHTDESK_CLICKHOUSE_URL"]),
      );
      expect((await list("persistentvolumeclaims"))[0].metadata.deletionTimestamp).toBeUndefined();
      const [{ data }] = await list("configmaps");
      expect(parseConfig(data["nightdesk.yaml"], "nightdesk.yaml", {}).health.drainDelay).toBe(5000);
      expect(await list("poddisruptionbudgets", "/apis/policy/v1")).toHaveLength(1);
    });

    test("gives replicas on PostgreSQL alone, with no volume", async () => {
      const { pods, list } = await home("outside");
      await helm("outside", { ...REQUIRED, replicas: 2, engines: { postgres: true } });
      const [{ spec }] = await pods(2);
      expect(spec.containers[0].env.map(({ name }) => name)).not.toContain("NIGHTDESK_CLICKHOUSE_URL");
      expect(await list("persistentvolumeclaims")).toEqual([]);
    });

    test("grants what the named actions need, and nothing else", async () => {
      await home("desk");
      const [shop, watched] = await Promise.all(["charted", "watched"].map((name) => cluster().namespace(name, [])));
      const does = { orders: { do: "rollback" }, cart: { do: "restart" }, search: { do: "scale", max: 9 } };
      for (const name of Object.keys(does)) await shop.deploy(name, `${name}:1`);
      await shop.deploy("orders", "orders:2");
      const rbac = { charted: { rollback: ["orders"], restart: ["cart"], scale: ["search"] }, watched: { scale: [] } };
      await helm("desk", { ...REQUIRED, rbac });

      const reads = ["list events *", "list replicasets *"];
      await expect.poll(() => rightsOf("desk", watched.name), PATIENTLY).toEqual(reads);
      await expect
        .poll(() => rightsOf("desk", shop.name), PATIENTLY)
        .toEqual([
          ...Object.keys(does)
            .sort()
            .map((name) => `get deployments ${name}`),
          "list events *",
          "list horizontalpodautoscalers *",
          "list replicasets *",
          "patch deployments cart",
          "patch deployments orders",
          "patch deployments/scale search",
        ]);
      expect(await rightsOf("desk", "desk")).toEqual([]);

      const kubeconfig = join(scratch(), "kubeconfig");
      const users = [{ name: "nightdesk", user: { token: await tokenOf("desk", "nightdesk") } }];
      writeFileSync(kubeconfig, JSON.stringify({ ...parse(readFileSync(shop.settings.kubeconfig, "utf8")), users }));
      const runnerFor = (subject: string, kubernetes: object) =>
        openRunner({
          kubernetes: [{ ...shop.settings, kubeconfig }],
          actions: [{ name: "fix", target: { subject }, kubernetes }],
        });
      for (const [subject, kubernetes] of Object.entries(does)) {
        const { connections, sources, propose, run } = await runnerFor(subject, kubernetes);
        expect(await connections[0].check()).toMatchObject([{ outcome: "ok" }, { outcome: "ok" }]);
        expect((await sources[0].reads.changes({ from: 0, to: Date.now() + 60_000 })).items).not.toEqual([]);
        expect(await run(await propose())).toMatchObject({ kind: "done" });
      }
      const { propose, run } = await runnerFor("search", { do: "restart" });
      expect((await run(await propose())).detail).toContain('cannot patch resource "deployments"');
    });
  });
}
