import { bold, print } from "../src/cli/output.ts";
import { SECOND } from "../src/core/time.ts";
import { isInteractiveDesktop, openBrowser } from "./browser.ts";
import type { Demo } from "./demo.ts";
import type { Fault } from "./faults.ts";
import { Narrator } from "./narrator.ts";
import { welcome } from "./welcome.ts";

const FIRST_FAULT: Fault = "bad-release";
/** With learning before it and detection after, this leaves the first proposal inside a minute. */
const TIME_TO_CHOOSE_MS = 12 * SECOND;

/** The demo in the console. The terminal tells what happens there, until the demo is ended. */
export async function tour(demo: Demo, { calm }: { readonly calm?: boolean }): Promise<void> {
  const link = await welcome(demo);
  if (isInteractiveDesktop(process)) openBrowser(link);
  await demo.learned();
  print(`${bold("Ready.")} Break something with a button in the console.`);
  await Promise.all([narrate(demo), calm || breakUnlessBroken(demo)]);
}

async function breakUnlessBroken(demo: Demo): Promise<void> {
  await demo.pause(TIME_TO_CHOOSE_MS);
  if ((await demo.drills()).some(({ lastRun }) => lastRun)) return;
  const { title, description } = await demo.runDrill(FIRST_FAULT);
  print(`No button was pressed, so the demo pressed ${bold(title)} for you. ${description}`);
}

async function narrate(demo: Demo): Promise<never> {
  for (const narrator = new Narrator(demo.api); ; await demo.pause(SECOND)) await narrator.catchUp();
}
