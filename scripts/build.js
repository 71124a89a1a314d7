import { execSync } from "node:child_process";
import { chmodSync, rmSync } from "node:fs";

rmSync("dist", { recursive: true, force: true });
execSync("tsc", { stdio: "inherit" });
execSync("vite build console --logLevel warn", { stdio: "inherit" });
chmodSync("dist/src/cli/main.js", 0o755);
