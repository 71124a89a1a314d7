import { formatNumber, plural } from "../../core/format.ts";
import { toMs } from "../../core/time.ts";
import type { Signal } from "../../detect/signal.ts";
import { type AccusedAgent, type ContainmentEvent, isPaused, type Standing } from "./containment.ts";
import type { ContainmentTerms } from "./policy.ts";
import { MAX_SURVEYED, type Survey } from "./survey.ts";

/** So many good calls show that an agent behaves again. Silence shows nothing. */
const HEALTHY_CALLS = 3;

/** Whether to pause the agent, and how it stands. Pure. */
export function judgeAgent(
  known: AccusedAgent | undefined,
  survey: Survey,
  terms: ContainmentTerms,
): ContainmentEvent[] {
  const { agent, state } = survey;
  const offence = state.pause ? undefined : severeOffence(known, survey);
  const obstacle = offence && obstacleToPausing(offence, survey, terms);
  if (offence && !obstacle) {
    const summary = `${agent.subject} is paused. Checking that it has stopped.`;
    return [
      { type: "containment.paused", agent, reason: offence.summary },
      { type: "containment.standing", agent, standing: "pausing", summary },
    ];
  }
  const [standing, sentence] = obstacle ? (["loose", obstacle] as const) : standingOf(known, survey, terms);
  const cut = survey.truncated ? ` Only its last ${formatNumber(MAX_SURVEYED)} calls were examined.` : "";
  const summary = `${agent.subject} ${sentence}${cut}`;
  return known?.standing === standing && known.summary === summary
    ? []
    : [{ type: "containment.standing", agent, standing, summary }];
}

/** A person who resumes an agent has seen its record, so only what it does after that counts against it. */
function severeOffence(known: AccusedAgent | undefined, survey: Survey): Signal | undefined {
  if (known && isPaused(known)) return undefined;
  const offences = survey.signals.filter(({ conduct, clearedAt }) => {
    const lastAt = (conduct?.authenticated ? survey.lastVouchedAt : survey.lastSuspectAt) ?? "";
    return conduct?.severe && !clearedAt && (known?.resumedAt === undefined || lastAt > known.resumedAt);
  });
  return offences.find(({ conduct }) => conduct?.authenticated) ?? offences[0];
}

function obstacleToPausing(offence: Signal, { state }: Survey, { settings }: ContainmentTerms): string | undefined {
  if (state.control === "observed") {
    return "is only observed and cannot be paused: it does not ask the guard. Stop it where it runs.";
  }
  if (state.control === "shadow") return "would be paused, but its guard is in shadow mode, so it goes on.";
  if (settings.pauseAgents === "never")
    return "goes on, since `incidents.pauseAgents` is `never`. Pause it if you agree.";
  if (offence.conduct?.authenticated) return undefined;
  return "goes on, since the data against it came with no credential. Pause it if you agree.";
}

function standingOf(known: AccusedAgent | undefined, survey: Survey, terms: ContainmentTerms): [Standing, string] {
  const { pause, control } = survey.state;
  if (pause) {
    if (control !== "enforced")
      return ["leaking", "is marked as paused, but the guard does not control it. Stop it where it runs."];
    if (survey.leaked > 0)
      return ["leaking", "is paused, but still acts without asking the guard. Stop it where it runs."];
    if (survey.running || terms.now < toMs(pause.at) + terms.settleMs)
      return ["pausing", "is paused. Checking that it has stopped."];
    return ["stopped", "is paused, and has changed nothing since. Resume it once it is mended."];
  }
  if (survey.healthy >= HEALTHY_CALLS)
    return ["recovered", `behaves again, over at least ${plural(HEALTHY_CALLS, "fresh call")}.`];
  const resumed = known && (isPaused(known) || known.resumedAt !== undefined);
  if (resumed) return ["watched", "was resumed. Waiting for it to make healthy calls."];
  if (survey.signals.every(({ clearedAt }) => clearedAt))
    return ["watched", "has calmed down. Waiting for it to make healthy calls."];
  return ["loose", "goes on, since this is not severe enough to pause it unasked."];
}
