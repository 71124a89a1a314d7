import { createInterface } from "node:readline";
import { callAt } from "./script.ts";

/** The least that an MCP server on stdio can be, so that the time is the gateway's. It takes the results' length. */

let step = 0;
for await (const line of createInterface(process.stdin)) {
  const { id, method } = JSON.parse(line);
  const text = method === "tools/call" && JSON.stringify(callAt(step++, Number(process.argv[2])).result);
  console.log(JSON.stringify({ jsonrpc: "2.0", id, result: text ? { content: [{ type: "text", text }] } : {} }));
}
