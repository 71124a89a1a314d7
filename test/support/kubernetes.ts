import { spawn } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:https";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { vi } from "vitest";
import { parse } from "yaml";
import { findProgram } from "./programs.ts";

const PATIENCE = { timeout: 200_000, interval: 100 };
const REVISION = "deployment.kubernetes.io/revision";

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

/** The Role that the manual tells users to create, so that the tests prove it is enough. */
export function documentedRole() {
  const page = readFileSync(new URL("../../docs/kubernetes.md", import.meta.url), "utf8");
  return parse(/```yaml\n(apiVersion: rbac.*?)\n(?:---|```)/s.exec(page)?.[1] ?? "");
}

export type Kubernetes = Awaited<ReturnType<typeof startKubernetes>>;

/** A real etcd, API server and Deployment controller on loopback. No pod ever runs. The caller stops it. */
export async function startKubernetes() {
  const [etcd, apiServer, controllers] = ["etcd", "kube-apiserver", "kube-controller-manager"].map((name) =>
    findProgram(name, "kubernetes"),
  );
  const folder = mkdtempSync(join(tmpdir(), "nightdesk-kubernetes-"));
  const file = (name: string, content: string) => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  const [store, peer, port] = await freePorts(3);
  const server = `https://127.0.0.1:${port}`;
  const authority = join(folder, "apiserver.crt");
  const users = ["admin", "nightdesk"];
  const kubeconfigFor = (address: string, name = `kubeconfig-${new URL(address).port}`) =>
    file(
      name,
      JSON.stringify({
        clusters: [{ name: "test", cluster: { server: address, "certificate-authority": authority } }],
        users: users.map((user) => ({ name: user, user: { token: `${user}-token` } })),
        contexts: users.map((user) => ({ name: user, context: { cluster: "test", user } })),
        "current-context": "admin",
      }),
    );
  const kubeconfig = kubeconfigFor(server);

  let output = "";
  const running: { kill(): void; ended: Promise<unknown> }[] = [];
  function run(program = "", options: Record<string, unknown>) {
    const args = Object.entries(options).map(([name, value]) => `--${name}=${value}`);
    // Collecting garbage is a good part of the start-up's work.
    const child = spawn(program, args, { env: { GOGC: "400" }, stdio: ["ignore", "ignore", "pipe"] });
    child.stderr.on("data", (chunk) => (output = (output + chunk).slice(-4000)));
    running.push({ kill: () => child.kill("SIGKILL"), ended: once(child, "exit") });
  }
  async function stop() {
    for (const { kill } of running) kill();
    await Promise.all(running.map(({ ended }) => ended));
    rmSync(folder, { recursive: true, force: true });
  }

  /** As the cluster's administrator, unless a token is given. */
  // biome-ignore lint/suspicious/noExplicitAny: whatever object was asked for
  async function call(method: string, path: string, body?: object, token = "admin-token"): Promise<any> {
    const type = method === "PATCH" ? "application/strategic-merge-patch+json" : "application/json";
    const headers = { authorization: `Bearer ${token}`, "content-type": type };
    const sent = request(server + path, { method, headers, ca: readFileSync(authority) }).end(JSON.stringify(body));
    const [response] = await once(sent, "response");
    const answer = await json(response);
    if (response.statusCode >= 300) throw new Error(`${method} ${path}: ${JSON.stringify(answer)}`);
    return answer;
  }

  const key = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "sec1", format: "pem" });
  run(etcd, {
    "data-dir": join(folder, "etcd"),
    "listen-client-urls": `http://127.0.0.1:${store}`,
    "advertise-client-urls": `http://127.0.0.1:${store}`,
    "listen-peer-urls": `http://127.0.0.1:${peer}`,
    "election-timeout": 100,
    "heartbeat-interval": 10,
    "unsafe-no-fsync": true,
    "log-level": "error",
  });
  run(apiServer, {
    "etcd-servers": `http://127.0.0.1:${store}`,
    "bind-address": "127.0.0.1",
    "advertise-address": "127.0.0.1",
    "secure-port": port,
    "cert-dir": folder,
    "endpoint-reconciler-type": "none",
    "service-cluster-ip-range": "10.0.0.0/24",
    "authorization-mode": "RBAC",
    "token-auth-file": file("tokens.csv", "admin-token,admin,1,system:masters\nnightdesk-token,nightdesk,2\n"),
    "service-account-issuer": server,
    "service-account-key-file": file("accounts.key", String(key)),
    "service-account-signing-key-file": join(folder, "accounts.key"),
  });
  try {
    // This is the last of the built-in roles that the tests need.
    const ready = () => call("GET", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/system:basic-user");
    const died = Promise.race(running.map(({ ended }) => ended)).then(() => Promise.reject(new Error("It stopped")));
    await Promise.race([vi.waitFor(ready, PATIENCE), died]);
  } catch (cause) {
    await stop();
    throw new Error(`Kubernetes did not start: ${output}`, { cause });
  }
  run(controllers, {
    kubeconfig,
    controllers: "deployment,replicaset,serviceaccount",
    "leader-elect": false,
    "secure-port": 0,
    "kube-api-qps": 500,
  });

  /** Makes a namespace in which the user "nightdesk" has these rules and no others. */
  async function namespace(name: string, rules: object[] = documentedRole().rules) {
    const rbac = `/apis/rbac.authorization.k8s.io/v1/namespaces/${name}`;
    const deployments = `/apis/apps/v1/namespaces/${name}/deployments`;
    const metadata = { name: "nightdesk" };
    await call("POST", "/api/v1/namespaces", { metadata: { name } });
    await call("POST", `${rbac}/roles`, { metadata, rules });
    await call("POST", `${rbac}/rolebindings`, {
      metadata,
      roleRef: { kind: "Role", ...metadata },
      subjects: [{ kind: "User", ...metadata }],
    });
    const get = (deployment: string) => call("GET", `${deployments}/${deployment}`);
    /** Waits until the controller has made the latest template a revision. */
    const settled = (deployment: string) =>
      vi.waitFor(async () => {
        const found = await get(deployment);
        const seen = found.status.observedGeneration === found.metadata.generation;
        if (!seen || !found.metadata.annotations?.[REVISION]) throw new Error(`${deployment} has not rolled out`);
        return found;
      }, PATIENCE);
    const patch = async (deployment: string, spec: object) => {
      await call("PATCH", `${deployments}/${deployment}`, { spec });
      return settled(deployment);
    };
    return {
      name,
      /** An entry for the configuration's `kubernetes` list. */
      settings: { kubeconfig, context: "nightdesk", namespaces: [name] },
      get,
      settled,
      patch,
      image: async (deployment: string) => (await get(deployment)).spec.template.spec.containers[0].image as string,
      /** Creates the Deployment, or rolls it out with a new image. */
      async deploy(deployment: string, image: string, pod: object = {}) {
        const labels = { app: deployment };
        const template = { metadata: { labels }, spec: { containers: [{ name: "app", image }], ...pod } };
        if (await get(deployment).catch(() => undefined)) return patch(deployment, { template });
        const spec = { replicas: 2, selector: { matchLabels: labels }, template };
        await call("POST", deployments, { metadata: { name: deployment }, spec });
        return settled(deployment);
      },
    };
  }

  return { server, folder, kubeconfigFor, call, namespace, stop };
}
