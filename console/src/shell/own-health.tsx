import { HeartPulse } from "lucide-react";
import type { ReactNode } from "react";
import { ownTroubles } from "../../../src/reports/display/own-health.ts";
import { useOwnHealth } from "../api/queries.ts";
import { Notice } from "../ui/layout.tsx";

/** For the top of every page. */
export function OwnHealthNotices(): ReactNode {
  const { data } = useOwnHealth();
  return (
    data &&
    ownTroubles(data).map(({ id, title, text }) => (
      <Notice key={id} tone="bad" icon={HeartPulse}>
        <strong>{title}.</strong> {text}
      </Notice>
    ))
  );
}
