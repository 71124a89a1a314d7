import "./evidence.css";
import { useMutation } from "@tanstack/react-query";
import { RotateCw } from "lucide-react";
import type { ReactNode } from "react";
import { useSearchParams } from "wouter";
import type { Claim } from "../../../src/investigate/diagnosis.ts";
import type { Outcome } from "../../../src/investigate/evidence.ts";
import { API, post, route } from "../api/client.ts";
import { useEvidence } from "../api/queries.ts";
import type { Mark } from "../charts/plot-options.ts";
import { Button, Copyable } from "../ui/controls.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Failure, Loaded } from "../ui/layout.tsx";
import { Time } from "../ui/time.tsx";
import { EvidenceResult, type ResultProps, readTitle } from "./evidence-result.tsx";

interface DrawerProps {
  /** The page's claims, so that the one that was opened can be quoted. */
  readonly claims?: readonly Claim[];
  readonly marks?: readonly Mark[];
}

/** Shows the evidence that the address names. */
export function EvidenceDrawer({ claims = [], marks = [] }: DrawerProps): ReactNode {
  const [params, setParams] = useSearchParams();
  const ids = params.get("evidence");
  if (!ids) return null;
  const measure = params.get("measure") ?? undefined;
  const claim = claims.find(({ evidence, shift }) => evidence.join(",") === ids && shift?.measure === measure);
  return (
    <Dialog title="Evidence" drawer onClose={() => setParams({}, { replace: true })}>
      {claim && <p className="lead">{claim.text}</p>}
      <Exhibits ids={[...new Set(ids.split(","))]} claim={claim} marks={marks} />
    </Dialog>
  );
}

function Exhibits({ ids, ...view }: Omit<ResultProps, "evidence" | "cited"> & { ids: readonly string[] }): ReactNode {
  return (
    <Loaded query={useEvidence(ids)}>
      {(cited) => cited.map((evidence) => <Exhibit key={evidence.id} evidence={evidence} cited={cited} {...view} />)}
    </Loaded>
  );
}

function Exhibit({ evidence, ...view }: ResultProps): ReactNode {
  const rerun = useMutation({
    mutationFn: () => post<Outcome<unknown>>(route`/reads/${evidence.read}`, evidence.input),
  });
  return (
    <article className="exhibit stack">
      <header className="spread">
        <div>
          <h3>{readTitle(evidence)}</h3>
          <p className="small muted">
            {evidence.id}, stored at <Time at={evidence.takenAt} />
          </p>
        </div>
        <Button icon={RotateCw} disabled={rerun.isPending} onClick={() => rerun.mutate()}>
          Run again
        </Button>
      </header>
      <EvidenceResult evidence={evidence} {...view} />
      <Failure error={rerun.error} />
      {rerun.data && (
        <>
          <h4>
            Run again at <Time at={rerun.submittedAt} />
          </h4>
          <EvidenceResult evidence={{ ...evidence, outcome: rerun.data }} {...view} />
        </>
      )}
      <details>
        <summary>Query</summary>
        {evidence.queries?.map((query) => (
          <Copyable key={query} text={query} />
        ))}
        <Copyable text={`POST ${API}/reads/${evidence.read}\n${JSON.stringify(evidence.input, null, 2)}`} />
      </details>
    </article>
  );
}
