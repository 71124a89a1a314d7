import { OwnHealthNotices } from "./own-health.tsx";
import "./shell.css";
import type { LucideIcon } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import { Link, useLocation } from "wouter";
import type { Label } from "../../../src/reports/display/labels.ts";
import { connection, followStream } from "../api/stream.ts";
import { FreezeNotice } from "../settings/freeze.tsx";
import { Badge } from "../ui/badges.tsx";
import { Notice } from "../ui/layout.tsx";
import { useStore } from "../ui/store.ts";
import { AccountMenu } from "./account-menu.tsx";
import { PublicDemoNotice } from "./public-demo.tsx";

export interface Destination {
  readonly href: string;
  readonly label: string;
  readonly icon: LucideIcon;
  /** How many things wait there. */
  readonly count?: number;
}

const CONNECTION: Record<ReturnType<typeof connection.get>, Label> = {
  connecting: { text: "Connecting", tone: "neutral" },
  live: { text: "Live", tone: "accent" },
  lost: { text: "Disconnected", tone: "bad" },
};

export function Brand(): ReactNode {
  return (
    <span className="brand">
      <img src="/favicon.svg" alt="" width={26} height={26} />
      Nightdesk
    </span>
  );
}

export function Shell({ destinations, children }: { destinations: Destination[]; children: ReactNode }): ReactNode {
  const [path] = useLocation();
  const state = useStore(connection);
  const main = useRef<HTMLElement>(null);
  const shownPath = useRef(path);
  useEffect(followStream, []);
  useEffect(() => {
    if (shownPath.current === path) return;
    shownPath.current = path;
    window.scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [path]);

  return (
    <div className="shell">
      <header className="sidebar">
        <a className="skip" href="#main">
          Skip to the page
        </a>
        <Brand />
        <nav aria-label="Pages">
          {destinations.map(({ href, label, icon: Icon, count }) => (
            <Link
              key={href}
              href={href}
              aria-current={path === href || path.startsWith(`${href}/`) ? "page" : undefined}
            >
              <Icon />
              {label}
              {count ? <span className="count">{count}</span> : null}
            </Link>
          ))}
        </nav>
        <div className="account">
          <AccountMenu />
          <Badge {...CONNECTION[state]} dot />
        </div>
      </header>
      <main id="main" ref={main} tabIndex={-1}>
        {state === "lost" && (
          <Notice tone="bad">
            <strong>The connection to Nightdesk is lost.</strong> What you see may be out of date. Reconnecting…
          </Notice>
        )}
        <PublicDemoNotice />
        <OwnHealthNotices />
        <FreezeNotice />
        {children}
      </main>
    </div>
  );
}
