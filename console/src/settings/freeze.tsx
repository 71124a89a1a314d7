import { Snowflake, Sun } from "lucide-react";
import type { ReactNode } from "react";
import { useFreeze } from "../api/queries.ts";
import { useMay } from "../shell/role.tsx";
import { Button } from "../ui/controls.tsx";
import { type Question, useQuestion } from "../ui/dialog.tsx";
import { Card, Loaded, Notice } from "../ui/layout.tsx";
import { Time } from "../ui/time.tsx";

const EFFECT = "In a freeze, no fix and no undo is approved or sent. Detection goes on, and agents are still guarded.";

function questionOf(on: boolean): Question {
  return {
    title: on ? "Freeze all actions" : "Lift the freeze",
    explanation: on
      ? `${EFFECT} Only an administrator can lift it.`
      : "Fixes and undos can be approved again, by people and by policy.",
    label: "Reason",
    required: false,
    submit: on ? "Freeze" : "Lift",
    command: (reason) => ({ path: "/freeze", body: { on, reason: reason || undefined } }),
  };
}

function Switch({ on, brief }: { on: boolean; brief?: boolean }): ReactNode {
  const [dialog, ask] = useQuestion();
  const question = questionOf(!on);
  if (!useMay(on ? "administrator" : "approver")) return null;
  return (
    <div className="rigid">
      <Button icon={on ? Sun : Snowflake} aria-label={question.title} onClick={() => ask(question)}>
        {brief ? question.submit : question.title}
      </Button>
      {dialog}
    </div>
  );
}

/** For the top of every page. */
export function FreezeNotice(): ReactNode {
  const { on, actor, at, reason } = useFreeze().data ?? {};
  return (
    on && (
      <Notice tone="warn" icon={Snowflake}>
        <div className="spread tight">
          <p>
            <strong>Fixes and undos are frozen,</strong> by {actor} {at && "at"} {at && <Time at={at} />}
            {reason ? `: ${reason}` : "."}
          </p>
          <Switch on brief />
        </div>
      </Notice>
    )
  );
}

export function FreezeCard(): ReactNode {
  return (
    <Card title="Freeze" icon={Snowflake}>
      <Loaded query={useFreeze()}>
        {({ on }) => (
          <>
            <p className="headline">{on ? "Actions are frozen" : "Approved actions run"}</p>
            <p className="muted">{EFFECT}</p>
            <Switch on={on} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
