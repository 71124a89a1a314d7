import type { AddressInfo } from "node:net";
import type { FastifyInstance } from "fastify";
import { messageOf, Refusal } from "../core/errors.ts";

/** Returns the address at which it can be reached from this host. */
export async function listenOn(app: FastifyInstance, host: string, port: number): Promise<string> {
  await app.listen({ host, port }).catch((error: NodeJS.ErrnoException) => {
    const why = error.code === "EADDRINUSE" ? "it is in use. Choose another with --port." : messageOf(error);
    throw new Refusal("conflict", `Cannot listen on port ${port} of ${host}: ${why}`);
  });
  return `http://${reachableAt(host)}:${(app.server.address() as AddressInfo).port}`;
}

function reachableAt(host: string): string {
  if (host === "0.0.0.0" || host === "::") return "localhost";
  return host.includes(":") ? `[${host}]` : host;
}
