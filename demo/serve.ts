// The real command line, in a process that takes its data folder with it. The launcher cannot after a `kill -9`.
import { rmSync } from "node:fs";
import { z } from "zod";

const dataDir = z.string().min(1).parse(process.env.DEMO_DATA_DIR);

process.on("exit", () => rmSync(dataDir, { recursive: true, force: true }));
await import("../src/cli/main.ts");
