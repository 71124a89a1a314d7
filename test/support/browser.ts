import axe from "axe-core";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { afterAll, expect, type TestContext } from "vitest";
import { findProgram } from "./programs.ts";

/** Long enough for a starved machine. A passing test never waits it out. */
const PATIENCE_MS = 120_000;

export const PHONE = { viewport: { width: 390, height: 844 }, colorScheme: "dark" } as const;

let launched: Promise<Browser> | undefined;
afterAll(async () => (await launched)?.close());

/** A page with storage of its own, in the test file's one Chromium. The test fails if it logs an error. */
export async function openPage({ onTestFinished }: TestContext, options: BrowserContextOptions = {}): Promise<Page> {
  launched ??= chromium.launch({ executablePath: findProgram("chromium") });
  const page = await (await launched).newPage({ reducedMotion: "reduce", ...options });
  const errors: string[] = [];
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("pageerror", (error) => errors.push(String(error)));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  onTestFinished(async ({ task }) => {
    if (task.result?.state === "fail") console.error(await page.locator("body").innerText());
    await page.close();
    expect(errors).toEqual([]);
  });
  return page;
}

/** What axe finds serious or critical, and a page that scrolls sideways. */
export async function flawsOf(page: Page): Promise<string[]> {
  await page.evaluate(axe.source);
  const { violations }: axe.AxeResults = await page.evaluate("axe.run({ resultTypes: ['violations'] })");
  const tooWide = await page.evaluate("document.documentElement.scrollWidth > window.innerWidth");
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))
    .concat(tooWide ? ["The page is wider than the window."] : []);
}

export function card(page: Page, name: string | RegExp) {
  return page.getByRole("region", { name });
}

export function press(within: Pick<Page, "getByRole">, name: string): Promise<void> {
  return within.getByRole("button", { name, exact: true }).click();
}

export function phase(page: Page, text: string): Promise<void> {
  return page.getByRole("status", { name: "Phase" }).getByText(text, { exact: true }).waitFor();
}

export function visit(page: Page, name: string): Promise<void> {
  return page.getByRole("navigation").getByRole("link", { name }).click();
}

/** Presses Tab until the focus is on the control with this text, and then Enter. */
export async function pressByKeyboard(page: Page, text: string): Promise<void> {
  const focused = () => page.evaluate("document.activeElement.textContent");
  for (let tabs = 0; (await focused()) !== text; tabs++) {
    expect(tabs, `Tab never reaches ${text}`).toBeLessThan(100);
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press("Enter");
}
