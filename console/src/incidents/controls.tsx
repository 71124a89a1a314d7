import {
  Bell,
  BellOff,
  CircleCheck,
  CircleX,
  Ellipsis,
  Eye,
  NotebookPen,
  UserMinus,
  UserPlus,
  Users,
} from "lucide-react";
import type { ReactNode } from "react";
import type { Incident } from "../../../src/incidents/incident.ts";
import { route } from "../api/client.ts";
import { type Command, useCommand, useSession } from "../api/queries.ts";
import { useMay } from "../shell/role.tsx";
import { Button, Menu, MenuItem } from "../ui/controls.tsx";
import { type Question, useQuestion } from "../ui/dialog.tsx";
import { Failure } from "../ui/layout.tsx";
import { useSnoozed } from "./incident-rows.tsx";

export function incidentCommand({ id }: Incident, verb: string, body: object = {}): Command {
  return { path: route`/incidents/${id}/${verb}`, body };
}

export function Controls({ incident }: { incident: Incident }): ReactNode {
  const me = useSession().data?.actor;
  const snoozed = useSnoozed(incident);
  const command = useCommand();
  const [dialog, ask] = useQuestion();
  const send = (verb: string, body?: object) => (): void => command.mutate(incidentCommand(incident, verb, body));
  const mine = incident.assignee === me;
  if (!useMay("approver")) return null;

  const assign: Question = {
    title: "Assign this incident",
    explanation: "The name is shown on the incident and recorded in its timeline.",
    label: "Name",
    required: true,
    submit: "Assign",
    command: (assignee) => incidentCommand(incident, "assign", { assignee }),
  };
  const close: Question = {
    title: "Close this incident",
    explanation: "It ends with no proof of recovery, and any waiting proposal is withdrawn.",
    label: "Note",
    required: true,
    submit: "Close the incident",
    command: (note) => incidentCommand(incident, "close", { note }),
  };

  return (
    <div className="controls stack">
      <fieldset className="row" aria-label="Incident controls">
        {!incident.acknowledgedBy && (
          <Button icon={Eye} onClick={send("acknowledge")}>
            Acknowledge
          </Button>
        )}
        <Button
          icon={mine ? UserMinus : UserPlus}
          disabled={!me}
          onClick={send("assign", { assignee: mine ? null : me })}
        >
          {mine ? "Unassign" : "Assign to me"}
        </Button>
        <Button icon={snoozed ? Bell : BellOff} onClick={send("snooze", { for: snoozed ? null : "1h" })}>
          {snoozed ? "End snooze" : "Snooze 1 h"}
        </Button>
        <Button
          icon={CircleCheck}
          title="Ends the incident and makes the new level the baseline"
          onClick={send("expected")}
        >
          This is expected
        </Button>
        <Button icon={CircleX} title="Ends the incident with no proof of recovery" onClick={send("close")}>
          Close
        </Button>
        <Menu trigger={<Button icon={Ellipsis} aria-label="More controls" />}>
          <MenuItem icon={Users} onSelect={() => ask(assign)}>
            Assign to someone…
          </MenuItem>
          <MenuItem icon={BellOff} onSelect={send("snooze", { for: "8h" })}>
            Snooze 8 h
          </MenuItem>
          <MenuItem icon={NotebookPen} onSelect={() => ask(close)}>
            Close with a note…
          </MenuItem>
        </Menu>
      </fieldset>
      <Failure error={command.error} />
      {dialog}
    </div>
  );
}
