import { z } from "zod";
import { messageOf } from "./errors.ts";

/** Headers for Google's APIs from Application Default Credentials, renewed as they expire. The SDK loads on first use. */
export function googleCredential(
  project: string,
  scope: string,
  keyFilename: string | undefined,
): () => Promise<Record<string, string>> {
  let auth: Promise<{ getRequestHeaders(): Promise<Headers> }> | undefined;
  async function open(): NonNullable<typeof auth> {
    const { GoogleAuth } = await import("google-auth-library");
    const opened = new GoogleAuth({ projectId: project, scopes: [scope], keyFilename });
    // A service account's key then signs its own token, with no call to Google.
    opened.useJWTAccessWithScope = true;
    return opened;
  }
  return async () => {
    auth ??= open();
    try {
      return Object.fromEntries(await (await auth).getRequestHeaders());
    } catch (error) {
      throw new Error(`there is no usable Google credential; see GOOGLE_APPLICATION_CREDENTIALS (${messageOf(error)})`);
    }
  };
}

const refusal = z.object({ error: z.object({ message: z.string() }) });

/** Gives Google's reason for a refusal, followed by the remedy for its status. */
export function explainGoogle(
  remedies: Readonly<Record<number, string>>,
): (status: number, body: unknown) => string | undefined {
  const all: typeof remedies = { 401: " The credential is wrong, revoked or expired.", ...remedies };
  return (status, body) => {
    const message = refusal.safeParse(body).data?.error.message;
    return message && message + (all[status] ?? "");
  };
}
