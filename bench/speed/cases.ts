import { CALL_CASES } from "./calls/cases.ts";
import type { Case } from "./case.ts";
import { clickHouseDiagnosis, clickHouseSpans } from "./clickhouse.ts";
import { guardDuringContainment } from "./containment.ts";
import { detectionPass } from "./detection.ts";
import { FILE_CASES } from "./files.ts";
import { guardAgainstOpa } from "./guard.ts";
import { guardUnderIngest } from "./guard-latency.ts";
import { diagnosisAtTenfoldHistory } from "./history.ts";
import { ingestAgainstJaeger } from "./ingest.ts";
import { ledgerAgainstPhoenix } from "./ledger.ts";
import { guardOnPostgres } from "./postgres.ts";
import { timeToProposal } from "./proposal.ts";
import { consolePages, queries } from "./queries.ts";
import { SIGNAL_CASES } from "./signals.ts";
import { installSize, startUp } from "./start-up.ts";

/** What `npm run bench` runs when no case is named. */
export const HEADLINE: Readonly<Record<string, Case>> = {
  ingest: ingestAgainstJaeger,
  guard: guardAgainstOpa,
  latency: guardUnderIngest,
  ledger: ledgerAgainstPhoenix,
  history: diagnosisAtTenfoldHistory,
};

/** Every feature through its interfaces, at the usual size and at ten times it. `--all` adds these. */
export const WIDE: Readonly<Record<string, Case>> = {
  "clickhouse-spans": clickHouseSpans,
  "clickhouse-diagnosis": clickHouseDiagnosis,
  ...SIGNAL_CASES,
  ...CALL_CASES,
  containment: guardDuringContainment,
  queries,
  console: consolePages,
  "start-up": startUp,
  "install-size": installSize,
  detection: detectionPass,
  ...FILE_CASES,
  proposal: timeToProposal,
  postgres: guardOnPostgres,
};
