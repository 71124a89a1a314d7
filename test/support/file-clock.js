// Preloaded into servers that a test spawns, so that they all keep the time that it writes to one file.
import { readFileSync } from "node:fs";

Date.now = () => Number(readFileSync(process.env.CLOCK_FILE, "utf8"));
