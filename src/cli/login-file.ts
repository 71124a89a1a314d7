import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

export interface Login {
  readonly url: string;
  readonly token: string;
}

export function loginFile(): string {
  return join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "nightdesk", "login.json");
}

export function savedLogin(): Promise<Login | undefined> {
  return readFile(loginFile(), "utf8")
    .then(JSON.parse)
    .catch(() => undefined);
}

export async function saveLogin(login: Login): Promise<void> {
  await mkdir(dirname(loginFile()), { recursive: true, mode: 0o700 });
  await writeFile(loginFile(), JSON.stringify(login), { mode: 0o600 });
}

export async function forgetLogin(): Promise<void> {
  await rm(loginFile(), { force: true });
}
