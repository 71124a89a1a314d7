import { Scale } from "lucide-react";
import type { ReactNode } from "react";
import { formatNumber, formatPercent } from "../../../src/core/format.ts";
import type { Tone } from "../../../src/reports/display/labels.ts";
import type { Insights } from "../../../src/server/views.ts";
import { Card } from "../ui/layout.tsx";

export function Verdicts({ insights: { acceptance, verdicts } }: { insights: Insights }): ReactNode {
  const { judged, rate } = acceptance;
  const accepted = rate !== undefined && `${formatPercent(rate)} of ${formatNumber(judged)} judged were accepted`;
  return (
    <Card title="Verdicts" icon={Scale} aside={accepted}>
      <Shares
        title="People on the diagnosis"
        counts={acceptance}
        tones={{ accepted: "good", corrected: "warn", doubted: "bad", unjudged: "neutral", inconclusive: "accent" }}
      />
      <Shares title="Self-check" counts={verdicts.selfCheck} tones={{ pass: "good", fail: "bad" }} />
      <Shares
        title="Model's review"
        counts={verdicts.review}
        tones={{ confirmed: "good", revised: "accent", inconclusive: "neutral", rejected: "bad", unavailable: "warn" }}
      />
      <Shares
        title="Verification"
        counts={verdicts.verification}
        tones={{ recovered: "good", "still-failing": "bad", "no-data": "neutral" }}
      />
    </Card>
  );
}

interface SharesProps<Key extends string> {
  readonly title: string;
  readonly counts: Readonly<Partial<Record<NoInfer<Key>, number>>>;
  readonly tones: Readonly<Record<Key, Tone>>;
}

function Shares<Key extends string>({ title, counts, tones }: SharesProps<Key>): ReactNode {
  const shares = (Object.keys(tones) as Key[])
    .map((key) => ({ key, tone: tones[key], count: counts[key] ?? 0 }))
    .filter(({ count }) => count > 0);
  return (
    <div>
      <div className="spread small">
        <h3>{title}</h3>
        <p className="particulars muted">
          {shares.map(({ key, tone, count }) => (
            <span key={key} className="row tight" data-tone={tone}>
              <span className="dot" /> {formatNumber(count)} {key.replace("-", " ")}
            </span>
          ))}
          {shares.length === 0 && "None yet"}
        </p>
      </div>
      <div className="shares">
        {shares.map(({ key, tone, count }) => (
          <span key={key} data-tone={tone} style={{ flexGrow: count }} />
        ))}
      </div>
    </div>
  );
}
