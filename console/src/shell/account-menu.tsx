import { useMutation } from "@tanstack/react-query";
import { CircleUser, LogOut, Smartphone } from "lucide-react";
import type { ReactNode } from "react";
import type { Instant } from "../../../src/core/time.ts";
import { call, post, token } from "../api/client.ts";
import { useSession } from "../api/queries.ts";
import { Button, Copyable, Menu, MenuChoice, MenuItem } from "../ui/controls.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Loaded } from "../ui/layout.tsx";
import { useStore } from "../ui/store.ts";
import { chosenTheme } from "../ui/theme.ts";
import { Time } from "../ui/time.tsx";
import { IS_PUBLIC_DEMO } from "./public-demo.tsx";

const THEMES = { "": "System theme", light: "Light theme", dark: "Dark theme" };

export function AccountMenu(): ReactNode {
  const { actor = "", role, teams = [] } = useSession().data ?? {};
  const link = useMutation({ mutationFn: () => post<{ url: string; expiresAt: Instant }>("/sign-in-links", {}) });
  const signOut = useMutation({
    mutationFn: () => call("/session", { method: "DELETE" }),
    onSettled: () => token.set(""),
  });
  return (
    <>
      <Menu
        trigger={
          <Button kind="quiet" icon={CircleUser} aria-label={`Account: ${actor}`}>
            <span className="clip">{actor}</span>
          </Button>
        }
      >
        <p className="menu-note small muted">
          {actor}: {role}
          {teams.length > 0 && ` in ${teams.join(", ")}`}
        </p>
        <MenuChoice label="Theme" options={THEMES} value={useStore(chosenTheme)} onChange={chosenTheme.set} />
        {!IS_PUBLIC_DEMO && (
          <>
            <MenuItem icon={Smartphone} onSelect={link.mutate}>
              Sign in elsewhere…
            </MenuItem>
            <MenuItem icon={LogOut} onSelect={signOut.mutate}>
              Sign out
            </MenuItem>
          </>
        )}
      </Menu>
      {!link.isIdle && (
        <Dialog title="Sign in elsewhere" onClose={link.reset}>
          <Loaded query={link}>
            {({ url, expiresAt }) => (
              <>
                <p>
                  Open this link on another device. It works once, until <Time at={expiresAt} />.
                </p>
                <Copyable text={url} />
                <p>Or use it to sign in a terminal:</p>
                <Copyable text={`nightdesk login '${url}'`} />
              </>
            )}
          </Loaded>
        </Dialog>
      )}
    </>
  );
}
