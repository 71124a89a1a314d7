import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { SsoView } from "../../../src/server/views.ts";
import { FIXED } from "../api/cache.ts";
import { call, get, token } from "../api/client.ts";
import { Button } from "../ui/controls.tsx";
import { Failure, useTitle } from "../ui/layout.tsx";
import { createStore, useStore } from "../ui/store.ts";
import { Brand } from "./shell.tsx";
import { leaveForProvider, returnFromProvider } from "./sso.ts";

const failure = createStore<Error | null>(null);

function codeIn(link: string): string | undefined {
  return /#code=([^&]+)/.exec(link)?.[1];
}

/** Takes a sign-in link or a token. One that is refused leaves the present session as it is. */
async function signIn(secret: string): Promise<void> {
  const code = codeIn(secret);
  if (code) {
    const response = await call("/sessions", { method: "POST", body: { code }, credential: "" });
    const session: { token: string } = await response.json();
    token.set(session.token);
  } else {
    await call("/session", { credential: secret });
    token.set(secret);
  }
  failure.set(null);
}

/** Redeems a code in the address, now and whenever one is pasted there, and keeps it out of the history. */
export async function followSignInLinks(): Promise<void> {
  async function redeem(): Promise<void> {
    const { hash, pathname, search } = window.location;
    if (!codeIn(hash)) return;
    window.history.replaceState(null, "", pathname + search);
    await signIn(hash).catch(failure.set);
  }
  window.addEventListener("hashchange", redeem);
  await returnFromProvider().catch(failure.set);
  await redeem();
}

/** The provider comes back to one address only, and the tab's storage is each address's own. */
function SsoButton({ url }: { url: string }): ReactNode {
  const { origin, pathname, search } = window.location;
  if (origin !== url) return <a href={url + pathname + search}>Single sign-on is at {url}</a>;
  return (
    <Button kind="primary" onClick={() => leaveForProvider().catch(failure.set)}>
      Continue with single sign-on
    </Button>
  );
}

export function SignIn(): ReactNode {
  const offer = useQuery({ queryKey: [FIXED, "/sso"], queryFn: () => get<SsoView>("/sso") });
  const sso = offer.data?.url;
  const error = useStore(failure);
  const [secret, setSecret] = useState("");
  useTitle("Sign in");
  if (offer.isPending) return null;
  return (
    <main className="sign-in">
      <Brand />
      <form
        className="card stack"
        onSubmit={(event) => {
          event.preventDefault();
          signIn(secret.trim()).catch(failure.set);
        }}
      >
        <h1>Sign in</h1>
        <Failure error={error} />
        {sso ? (
          <SsoButton url={sso} />
        ) : (
          <p className="muted">
            Open a sign-in link, such as the one that Nightdesk prints when it starts on your machine. Each link works
            once. An administrator can make you one with <code>nightdesk link NAME</code>.
          </p>
        )}
        <label className="field">
          Or paste a link or a token
          <input
            type="password"
            autoComplete="off"
            required
            value={secret}
            onChange={(e) => setSecret(e.target.value)}
          />
        </label>
        <Button type="submit" kind={sso ? undefined : "primary"}>
          Sign in
        </Button>
      </form>
    </main>
  );
}
