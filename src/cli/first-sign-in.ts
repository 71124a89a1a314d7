import { NIGHTDESK } from "../core/actor.ts";
import { isLoopback } from "../core/hosts.ts";
import { signInLink } from "../server/routes/sessions.ts";
import type { Server } from "../server/serve.ts";
import { dim } from "./output.ts";

/** How to get in. Logs are kept and shared, so a link is printed only on one's own machine or as the only way. */
export async function firstSignIn({ nightdesk, url }: Server, host: string): Promise<string> {
  const { sso, publicUrl = url } = nightdesk.config;
  if (sso) return `${publicUrl} ${dim("(single sign-on)")}`;
  if (!isLoopback(host) && process.env.NIGHTDESK_TOKEN?.trim()) return `${publicUrl} ${dim("(with NIGHTDESK_TOKEN)")}`;
  const actor = process.env.USER || process.env.USERNAME || "admin";
  // A server's account is often called nightdesk, and the audit log must tell a person from the program.
  const holder = { actor: actor.toLowerCase() === NIGHTDESK ? "admin" : actor, role: "administrator" } as const;
  return `${(await signInLink(nightdesk, url, holder, NIGHTDESK)).url} ${dim("(works once)")}`;
}
