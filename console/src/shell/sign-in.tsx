import { type ReactNode, useState } from "react";
import { call, token } from "../api/client.ts";
import { Button } from "../ui/controls.tsx";
import { Failure, useTitle } from "../ui/layout.tsx";
import { createStore, useStore } from "../ui/store.ts";
import { Brand } from "./shell.tsx";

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
export function followSignInLinks(): Promise<void> {
  async function redeem(): Promise<void> {
    const { hash, pathname, search } = window.location;
    if (!codeIn(hash)) return;
    window.history.replaceState(null, "", pathname + search);
    await signIn(hash).catch(failure.set);
  }
  window.addEventListener("hashchange", redeem);
  return redeem();
}

export function SignIn(): ReactNode {
  const [secret, setSecret] = useState("");
  useTitle("Sign in");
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
        <p className="muted">
          Open the sign-in link that Nightdesk printed when it started. Each link works once. Anyone who is signed in
          can make another, with <strong>Sign in elsewhere</strong> in the account menu.
        </p>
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
        <Failure error={useStore(failure)} />
        <Button type="submit" kind="primary">
          Sign in
        </Button>
      </form>
    </main>
  );
}
