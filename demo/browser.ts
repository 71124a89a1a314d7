import { spawn } from "node:child_process";

/** A person is at this machine's own screen, so a browser that opens is seen and wanted. */
export function isInteractiveDesktop({ env, platform, stdout }: NodeJS.Process): boolean {
  if (!stdout.isTTY || env.CI || env.SSH_CONNECTION) return false;
  return platform === "darwin" || platform === "win32" || Boolean(env.DISPLAY || env.WAYLAND_DISPLAY);
}

const OPENERS: Partial<Record<NodeJS.Platform, readonly [string, ...string[]]>> = {
  darwin: ["open"],
  win32: ["rundll32", "url.dll,FileProtocolHandler"],
};

/** The link is printed too, so a desktop with no opener needs no message. */
export function openBrowser(url: string): void {
  const [command, ...args] = OPENERS[process.platform] ?? ["xdg-open"];
  spawn(command, [...args, url], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}
