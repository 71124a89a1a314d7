import type { ReactNode } from "react";
import { Segments } from "./controls.tsx";
import { useUrlState } from "./url.ts";

const PERIODS = { "1h": "1 h", "24h": "24 h", "7d": "7 d", "30d": "30 d", "90d": "90 d" };

export type Period = keyof typeof PERIODS;

/** How far back a page looks, and the control that changes it. */
export function usePeriod(usual: Period): [Period, ReactNode] {
  const [chosen, choose] = useUrlState("over");
  const over = Object.hasOwn(PERIODS, chosen) ? (chosen as Period) : usual;
  return [over, <Segments key="period" label="Period" options={PERIODS} value={over} onChange={choose} />];
}
