import { Pause, Play } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { AgentState } from "../../../src/agents/state.ts";
import { describeSubject, type SubjectRef } from "../../../src/core/subject.ts";
import type { Label } from "../../../src/reports/display/labels.ts";
import type { AgentView } from "../../../src/server/views.ts";
import { route } from "../api/client.ts";
import { type Command, useCommand } from "../api/queries.ts";
import { Only } from "../shell/role.tsx";
import { Badge, SubjectName } from "../ui/badges.tsx";
import { Button } from "../ui/controls.tsx";
import { type Question, useQuestion } from "../ui/dialog.tsx";
import { Failure } from "../ui/layout.tsx";
import { agentHref } from "../ui/url.ts";

export const CONTROL: Record<AgentState["control"], Label & { readonly pausing: string }> = {
  enforced: { text: "Guarded", tone: "good", pausing: "The guard denies its calls until a person resumes it." },
  shadow: { text: "Shadow mode", tone: "accent", pausing: "It is in shadow mode, so a pause does not stop its calls." },
  observed: {
    text: "Only observed",
    tone: "neutral",
    pausing: "It has never asked the guard, so a pause does not stop its calls.",
  },
};

export function refOfAgent({ name, environment, namespace }: AgentView): SubjectRef {
  return { subject: name, environment, namespace };
}

export function agentCommand({ subject, environment, namespace }: SubjectRef, verb: string, body?: object): Command {
  return { path: route`/agents/${subject}/${verb}`, body: { environment, namespace, ...body } };
}

export function AgentLink({ agent }: { agent: AgentView }): ReactNode {
  return (
    <Link className="plain" href={agentHref(refOfAgent(agent))}>
      <SubjectName of={refOfAgent(agent)} />
    </Link>
  );
}

export function Standing({ agent: { pause, control } }: { agent: AgentView }): ReactNode {
  if (!pause) return <Badge {...CONTROL[control]} dot />;
  const stopped = control === "enforced";
  return <Badge text={stopped ? "Paused" : "Paused, but not stopped"} tone={stopped ? "warn" : "bad"} dot />;
}

export function PauseButton({ agent }: { agent: AgentView }): ReactNode {
  const ref = refOfAgent(agent);
  const command = useCommand();
  const [dialog, ask] = useQuestion();
  const pause: Question = {
    title: `Pause ${describeSubject(ref)}`,
    explanation: CONTROL[agent.control].pausing,
    label: "Reason",
    required: false,
    submit: "Pause",
    command: (reason) => agentCommand(ref, "pause", { reason: reason || undefined }),
  };
  const verb = agent.pause ? "Resume" : "Pause";
  return (
    <Only by={agent.pause ? "administrator" : "approver"}>
      <Button
        icon={agent.pause ? Play : Pause}
        aria-label={`${verb} ${describeSubject(ref)}`}
        onClick={() => (agent.pause ? command.mutate(agentCommand(ref, "resume")) : ask(pause))}
      >
        {verb}
      </Button>
      <Failure error={command.error} />
      {dialog}
    </Only>
  );
}
