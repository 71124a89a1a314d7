import type { Socket } from "node:net";
import type { FastifyInstance } from "fastify";

const SWEEP_MS = 50;

/**
 * Node's `close` waits on a connection that has sent nothing yet, such as a browser's spare one, and on one that falls
 * idle later. This ends both, and lets requests under way finish.
 */
export function dropIdleOnClose(app: FastifyInstance): void {
  const sockets = new Set<Socket>();
  app.server.on("connection", (socket: Socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));
  app.addHook("preClose", async () => {
    const sweep = setInterval(() => {
      app.server.closeIdleConnections();
      for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
      if (sockets.size === 0 && !app.server.listening) clearInterval(sweep);
    }, SWEEP_MS).unref();
  });
}
