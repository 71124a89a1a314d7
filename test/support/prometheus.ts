import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { listen } from "./loopback.ts";
import { findProgram } from "./programs.ts";

export interface Sample {
  name: string;
  labels: Record<string, unknown>;
  time: number;
  value: number;
}

export function lineOf({ name, labels, value }: Omit<Sample, "time">): string {
  const pairs = Object.entries(labels).map(([label, text]) => `${label}=${JSON.stringify(String(text))}`);
  return `${name}{${pairs.join(",")}} ${value}`;
}

/** JSON is YAML, so each file is given as an object. `prepare` gives the program's flags. */
async function start(name: string, files: Record<string, object>, prepare: (folder: string) => Promise<string[]>) {
  const folder = mkdtempSync(join(tmpdir(), "nightdesk-test-"));
  for (const [file, contents] of Object.entries(files)) writeFileSync(join(folder, file), JSON.stringify(contents));
  const flags = await prepare(folder);
  const { port, url, close: release } = await listen();
  await release();
  const args = ["--config.file=config.yml", `--web.listen-address=127.0.0.1:${port}`, ...flags];
  const child = spawn(findProgram(name, "prometheus"), args, { cwd: folder, stdio: ["ignore", "ignore", "pipe"] });
  let output = "";
  child.stderr.on("data", (chunk) => (output += chunk));
  const exited = once(child, "exit");
  while (!(await fetch(`${url}/-/ready`).catch(() => undefined))?.ok) {
    if (child.exitCode !== null) throw new Error(`${name} stopped: ${output}`);
    await sleep(100);
  }
  const close = async () => {
    child.kill("SIGKILL");
    await exited;
    rmSync(folder, { recursive: true, force: true });
  };
  return { url, close };
}

/** A real Prometheus, which already holds `past`. */
export function startPrometheus(past: Sample[], config: object = {}, rules: object[] = []) {
  const files = {
    "config.yml": { ...config, rule_files: ["rules.yml"] },
    "rules.yml": { groups: [{ name: "all", rules }] },
  };
  return start("prometheus", files, async (folder) => {
    const lines = past.toSorted((a, b) => a.time - b.time).map((sample) => `${lineOf(sample)} ${sample.time / 1000}\n`);
    writeFileSync(join(folder, "past"), `${lines.join("")}# EOF\n`);
    const args = ["tsdb", "create-blocks-from", "openmetrics", "past", "data"];
    if (past.length > 0) await promisify(execFile)(findProgram("promtool", "prometheus"), args, { cwd: folder });
    return ["--storage.tsdb.path=data"];
  });
}

export function startAlertmanager(config: object) {
  const flags = ["--storage.path=data", "--cluster.listen-address="];
  return start("prometheus-alertmanager", { "config.yml": config }, async () => flags);
}
