import type { Actions } from "../../actions/actions.ts";
import type { AgentsConfig } from "../../agents/state.ts";
import type { ApprovalPolicy } from "../../approvals/quorum.ts";
import type { Redact } from "../../core/redact.ts";
import type { Clock } from "../../core/time.ts";
import type { DetectionSettings } from "../../detect/settings.ts";
import type { Detection } from "../../detect/signal.ts";
import type { Models } from "../../investigate/model/models.ts";
import type { Probes } from "../../investigate/probes.ts";
import type { Reader } from "../../investigate/reader.ts";
import type { StateDatabase } from "../../state/database.ts";
import type { Incidents } from "../incidents.ts";
import type { IncidentSettings } from "../settings.ts";

/** Everything that a step may touch. Steps do the I/O; what follows from it is the state machine's to say. */
export interface StepContext {
  readonly db: StateDatabase;
  readonly incidents: Incidents;
  readonly detection: Detection;
  readonly actions: Actions;
  readonly probes: Probes;
  readonly models?: Models;
  readonly redact: Redact;
  readonly settings: AgentsConfig &
    ApprovalPolicy & { readonly incidents: IncidentSettings; readonly detection: DetectionSettings };
  readonly clock: Clock;
  newReader(): Reader;
}
