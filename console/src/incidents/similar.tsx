import { Repeat } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { fixLines } from "../../../src/incidents/past/fix.ts";
import { useSimilar } from "../api/queries.ts";
import { Card, Notice } from "../ui/layout.tsx";
import { Time } from "../ui/time.tsx";
import { incidentHref } from "../ui/url.ts";

export function SimilarIncidents({ id }: { id: string }): ReactNode {
  const { items = [], gaps = [] } = useSimilar(id).data ?? {};
  if (items.length + gaps.length === 0) return null;
  return (
    <Card title="Similar incidents" icon={Repeat}>
      {items.map((one) => (
        <div key={one.id}>
          <strong>{one.archive ? one.title : <Link href={incidentHref(one.id)}>{one.title}</Link>}</strong>
          <p className="small muted">
            <Time at={one.openedAt} />
            {one.archive && `, in ${one.archive}`}. {one.alike}
          </p>
          <p>{fixLines(one).join(" · ")}</p>
        </div>
      ))}
      {gaps.map((gap) => (
        <Notice key={gap} tone="warn">
          {gap}
        </Notice>
      ))}
    </Card>
  );
}
