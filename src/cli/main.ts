#!/usr/bin/env node
import { Command } from "commander";
import { Refusal } from "../core/errors.ts";
import { VERSION } from "../core/version.ts";
import * as agents from "./agents.ts";
import * as decide from "./decide.ts";
import * as demo from "./demo.ts";
import * as diagnose from "./diagnose.ts";
import * as evidence from "./evidence.ts";
import * as gateway from "./gateway.ts";
import * as incidents from "./incidents.ts";
import * as insights from "./insights.ts";
import * as ledger from "./ledger.ts";
import * as login from "./login.ts";
import { printError, red } from "./output.ts";
import * as replay from "./replay.ts";
import * as serve from "./serve.ts";
import * as setup from "./setup.ts";
import * as steer from "./steer.ts";
import * as tokens from "./tokens.ts";

const COMMANDS = [
  serve,
  demo,
  setup,
  diagnose,
  replay,
  incidents,
  evidence,
  decide,
  steer,
  insights,
  agents,
  ledger,
  gateway,
  tokens,
  login,
];

const program = new Command("nightdesk")
  .description("The on-call supervisor for services and AI agents.")
  .version(VERSION)
  .showHelpAfterError("Add --help to see how it is used.");

for (const { register } of COMMANDS) register(program);

// A reader such as `head` may close the pipe early, which is no fault.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof Refusal)) throw error;
  printError(`${red("error:")} ${error.message}`);
  process.exitCode = 1;
}
