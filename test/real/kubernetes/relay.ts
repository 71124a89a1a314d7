import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import type { Kubernetes } from "../../support/kubernetes.ts";

export interface Write {
  readonly path: string;
  // biome-ignore lint/suspicious/noExplicitAny: a patch of either kind
  readonly body: any;
}

/** Stands between Nightdesk and the API server, to see its writes and to cut them off. */
export async function startRelay({ server: upstream, folder, kubeconfigFor }: Kubernetes) {
  const [cert, key] = ["crt", "key"].map((type) => readFileSync(join(folder, `apiserver.${type}`)));
  const writes: Write[] = [];
  let next: { cut?: "before" | "after"; meanwhile?: () => unknown } = {};
  const server = createServer({ cert, key }, async (incoming, response) => {
    const { method, url = "", headers } = incoming;
    const body = await text(incoming);
    const { cut, meanwhile } = method === "PATCH" ? next : ({} as typeof next);
    if (method === "PATCH") {
      writes.push({ path: url.replace(/\?.*/, ""), body: JSON.parse(body) });
      next = {};
    }
    if (cut === "before") return response.destroy();
    await meanwhile?.();
    const [answer] = await once(request(upstream + url, { method, headers, ca: cert }).end(body), "response");
    const reply = await text(answer);
    // A conflict with the controller's own writes took no effect, so the cut waits for the next try.
    if (answer.statusCode === 409) next = { cut };
    else if (cut) return response.destroy();
    if (answer.statusCode === 409) writes.pop();
    response.writeHead(answer.statusCode).end(reply);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return {
    kubeconfig: kubeconfigFor(`https://127.0.0.1:${(server.address() as AddressInfo).port}`),
    /** Less those that the API server turned down as conflicts. */
    writes: () => writes,
    cut(cut: "before" | "after") {
      next = { cut };
    },
    race(meanwhile: () => unknown) {
      next = { meanwhile };
    },
  };
}
