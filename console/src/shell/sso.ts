import type { SsoDeparture } from "../../../src/access/sso.ts";
import type { SignedIn } from "../../../src/server/views.ts";
import { call, token } from "../api/client.ts";

/** The tab's own storage belongs to this port alone, which a cookie would not. */
const UNDER_WAY = "nightdesk.sso";

export async function leaveForProvider(): Promise<void> {
  const { url, verifier }: SsoDeparture = await (await call("/sso/begin", { method: "POST", credential: "" })).json();
  const { pathname, search } = window.location;
  sessionStorage.setItem(UNDER_WAY, JSON.stringify({ verifier, page: pathname + search }));
  window.location.assign(url);
}

/** If the provider has just sent the browser back, finishes the sign-in on the page where it began. */
export async function returnFromProvider(): Promise<void> {
  const { origin, pathname, search: query } = window.location;
  if (pathname !== "/sso/callback") return;
  const { verifier, page = "/" } = JSON.parse(sessionStorage.getItem(UNDER_WAY) ?? "{}");
  sessionStorage.removeItem(UNDER_WAY);
  window.history.replaceState(null, "", origin + page);
  if (!verifier) throw new Error("That sign-in did not begin in this tab. Begin it again here.");
  const response = await call("/sso/finish", { method: "POST", body: { query, verifier }, credential: "" });
  token.set(((await response.json()) as SignedIn).token);
}
