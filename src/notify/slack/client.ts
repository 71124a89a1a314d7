import {
  type Logger,
  LogLevel,
  type WebAPIPlatformError,
  WebAPIRateLimitedError,
  type WebClientOptions,
} from "@slack/web-api";
import { SECOND } from "../../core/time.ts";
import { Undelivered } from "../channel.ts";
import type { SlackSettings } from "../settings.ts";

const ignore = (): void => {};

/** The libraries would print to the console, past the redactor. Their failures reach us as errors. */
export const SILENT: Logger = {
  ...{ debug: ignore, info: ignore, warn: ignore, error: ignore, setLevel: ignore, setName: ignore },
  getLevel: () => LogLevel.ERROR,
};

const NEW_TOKEN = "Copy the token again from the app's settings.";
const INVITE = "Check the channel's id, and invite the app to it with /invite.";
const MENDS: Readonly<Record<string, string>> = {
  invalid_auth: NEW_TOKEN,
  token_revoked: NEW_TOKEN,
  token_expired: NEW_TOKEN,
  account_inactive: "Install the app in the workspace again.",
  channel_not_found: INVITE,
  not_in_channel: INVITE,
  is_archived: "Unarchive the channel, or name another.",
};

/** Retries are the courier's, because they must outlast a restart. */
export function clientOptions({ apiUrl }: SlackSettings): WebClientOptions {
  const once = { retryConfig: { retries: 0 }, rejectRateLimitedCalls: true };
  return { slackApiUrl: apiUrl, timeout: 10 * SECOND, logger: SILENT, ...once };
}

export function codeOf(error: unknown): string | undefined {
  return (error as Partial<WebAPIPlatformError> | undefined)?.data?.error;
}

/** Throws the error again, in words that say how to mend it. */
export function explain(error: unknown): never {
  if (error instanceof WebAPIRateLimitedError)
    throw new Undelivered(`Slack asked for a rest of ${error.retryAfter} s.`, error.retryAfter * SECOND);
  const code = codeOf(error);
  if (code === undefined) throw error ?? new Error("Slack closed the connection.");
  const { needed } = (error as { data: { needed?: string } }).data;
  const mend = needed ? `Add the scope ${needed}, and install the app again.` : (MENDS[code] ?? "");
  throw new Error(`Slack answered ${code.slice(0, 100)}. ${mend}`.trim());
}
