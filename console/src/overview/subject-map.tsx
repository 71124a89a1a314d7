import { Bot, Box, Database } from "lucide-react";
import { type ReactNode, useLayoutEffect, useMemo, useRef, useState } from "react";
import { Link as Anchor } from "wouter";
import { describeSubject } from "../../../src/core/subject.ts";
import { HEALTH } from "../../../src/reports/display/labels.ts";
import { formatValue } from "../../../src/reports/display/lines.ts";
import type { SubjectView, Traffic } from "../../../src/server/views.ts";
import { mediaStore, useStore } from "../ui/store.ts";
import { incidentHref } from "../ui/url.ts";
import { inTrouble, keyOf, type Link, layOut } from "./map-layout.ts";

const SMALLEST_ZOOM = 0.8;
export const narrow = mediaStore("(max-width: 760px)");
const ICONS = { service: Box, agent: Bot, dependency: Database };

export function subjectHref(subject: SubjectView): string {
  return `/?${new URLSearchParams({ subject: keyOf(subject) })}`;
}

/** The one number that says most about how it is doing. */
function figureOf(subject: SubjectView, { perSecond, errorRate, p95Ms }: Traffic): string {
  if (!inTrouble(subject)) return formatValue(perSecond, "/s");
  return errorRate >= 0.01 ? `${Math.round(errorRate * 100)}% fail` : formatValue(p95Ms, "ms");
}

interface SubjectMapProps {
  readonly subjects: readonly SubjectView[];
  readonly visible: { readonly keys: readonly string[]; readonly links: readonly Link[] };
  readonly chosen: string;
  /** The keys of the open incidents' first suspects. */
  readonly suspects: readonly string[];
}

export function SubjectMap({ subjects, visible, chosen, suspects }: SubjectMapProps): ReactNode {
  const downwards = useStore(narrow);
  // Health changes with every tick, and the layout only with the graph's shape.
  const shape = JSON.stringify(visible);
  const { width, height, boxes, paths } = useMemo(() => {
    const { keys, links }: SubjectMapProps["visible"] = JSON.parse(shape);
    return layOut(keys, links, downwards);
  }, [shape, downwards]);
  const byKey = new Map(subjects.map((subject) => [keyOf(subject), subject]));

  const frame = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState(Infinity);
  const zoom = Math.min(1, Math.max(SMALLEST_ZOOM, room / width));
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setRoom(Math.floor(entry?.contentRect.width ?? Infinity)));
    observer.observe(frame.current as HTMLElement);
    return () => observer.disconnect();
  }, []);
  // A map that is still too wide scrolls, and starts on what matters most.
  const focus = [chosen, ...suspects].map((key) => boxes.get(key)).find(Boolean);
  const centre = zoom * (focus ? focus.left + focus.width / 2 : width / 2);
  useLayoutEffect(() => {
    frame.current?.scrollTo({ left: centre - room / 2 });
  }, [centre, room]);

  return (
    <div className="map" ref={frame}>
      <div style={{ width, height, zoom }}>
        <svg width={width} height={height} aria-hidden="true">
          {(["neutral", "warn", "bad"] as const).map((tone) => (
            <marker
              key={tone}
              id={`arrow-${tone}`}
              data-tone={tone}
              markerUnits="userSpaceOnUse"
              markerWidth="8"
              markerHeight="8"
              refX="8"
              refY="4"
              orient="auto"
            >
              <path d="M0,0 8,4 0,8z" />
            </marker>
          ))}
          {paths.map(({ link, d }) => {
            const callee = byKey.get(link[1]);
            const tone = callee && inTrouble(callee) ? HEALTH[callee.health].tone : "neutral";
            return <path key={link.join()} className="edge" d={d} data-tone={tone} markerEnd={`url(#arrow-${tone})`} />;
          })}
        </svg>
        {[...boxes].map(([key, box]) => {
          const subject = byKey.get(key) as SubjectView;
          const { name, kind, health, traffic, incidentId } = subject;
          const Icon = ICONS[kind];
          return (
            <Anchor
              key={key}
              className="node"
              href={incidentId ? incidentHref(incidentId) : subjectHref(subject)}
              title={describeSubject({ ...subject, subject: name })}
              aria-current={key === chosen}
              data-tone={HEALTH[health].tone}
              data-health={health}
              style={box}
            >
              <Icon />
              <strong className="clip">{name}</strong>
              <span className="small clip">
                <span className="toned">{HEALTH[health].text}</span>
                {traffic && <span className="muted figure"> · {figureOf(subject, traffic)}</span>}
              </span>
              {suspects.includes(key) && <span className="flag">First suspect</span>}
            </Anchor>
          );
        })}
      </div>
    </div>
  );
}
