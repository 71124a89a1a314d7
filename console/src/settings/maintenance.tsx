import { CalendarClock, Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import { plural } from "../../../src/core/format.ts";
import type { WindowView } from "../../../src/policy/maintenance.ts";
import { describeRepeat } from "../../../src/reports/display/times.ts";
import { route } from "../api/client.ts";
import { useCommand, useMaintenance, useSubjects } from "../api/queries.ts";
import { Only } from "../shell/role.tsx";
import { Badge } from "../ui/badges.tsx";
import { Button, Select } from "../ui/controls.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Card, Failure, Loaded, Notice } from "../ui/layout.tsx";
import { Time, TimeField } from "../ui/time.tsx";

const LENGTHS = {
  "30m": "30 minutes",
  "1h": "1 hour",
  "2h": "2 hours",
  "4h": "4 hours",
  "8h": "8 hours",
  "1d": "1 day",
};
const NAMED_IN_A_PREVIEW = 6;

export function Maintenance(): ReactNode {
  const [opening, setOpening] = useState(false);
  const open = (
    <Only by="approver">
      <Button icon={Plus} onClick={() => setOpening(true)}>
        New window
      </Button>
    </Only>
  );
  return (
    <Card title="Maintenance windows" icon={CalendarClock} aside={open}>
      <Loaded query={useMaintenance()}>
        {(windows) =>
          windows.length > 0 ? (
            <ul className="divided">
              {windows.map((window) => (
                <Window key={window.id ?? JSON.stringify(window)} window={window} />
              ))}
            </ul>
          ) : (
            <p className="muted">None is open or planned. During one, its subjects raise no signal.</p>
          )
        }
      </Loaded>
      {opening && <NewWindow onClose={() => setOpening(false)} />}
    </Card>
  );
}

function Window({ window }: { window: WindowView }): ReactNode {
  const { id, subject = "Everything", environment, namespace, from, to, repeat, reason, actor, active } = window;
  const command = useCommand();
  return (
    <li>
      <div className="spread">
        <p className="row">
          <strong>{subject}</strong>
          <span className="small muted">{[namespace, environment].filter(Boolean).join(" · ")}</span>
          <Badge text={active ? "Open now" : "Planned"} tone={active ? "warn" : "neutral"} dot />
        </p>
        {id && (
          <Only by="approver">
            <Button
              aria-label={`End the window of ${subject}`}
              onClick={() => command.mutate({ path: route`/maintenance/${id}`, method: "DELETE" })}
            >
              End
            </Button>
          </Only>
        )}
      </div>
      <p className="small muted">
        {from && <Time at={from} />} {to && "until"} {to && <Time at={to} />} {repeat && describeRepeat(repeat)} ·{" "}
        {id ? `Opened by ${actor}` : "From the configuration"}
        {reason && `: ${reason}`}
      </p>
      <Failure error={command.error} />
    </li>
  );
}

function NewWindow({ onClose }: { onClose: () => void }): ReactNode {
  const subjects = useSubjects().data ?? [];
  const [form, setForm] = useState({ subject: "", environment: "", from: "", for: "1h", reason: "" });
  const bind = (field: keyof typeof form): { value: string; onChange(value: string): void } => ({
    value: form[field],
    onChange: (value) => setForm({ ...form, [field]: value }),
  });
  const choices = (all: string, values: string[]): Record<string, string> =>
    Object.fromEntries([["", all], ...values.filter(Boolean).map((value) => [value, value])]);
  const [names, environments] = [subjects.map(({ name }) => name), subjects.map(({ environment }) => environment)];
  const covered = subjects.filter(
    ({ name, environment }) => name === (form.subject || name) && environment === (form.environment || environment),
  );
  const command = useCommand();
  const body = Object.fromEntries(Object.entries(form).filter(([, value]) => value.trim()));
  return (
    <Dialog title="New maintenance window" onClose={onClose}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          command.mutate({ path: "/maintenance", body }, { onSuccess: onClose });
        }}
      >
        <Select label="Subject" options={choices("Every subject", names)} {...bind("subject")} />
        <Select label="Environment" options={choices("Every environment", environments)} {...bind("environment")} />
        <Select label="Length" options={LENGTHS} {...bind("for")} />
        <TimeField label="Starts now, or at" {...bind("from")} />
        <label className="field">
          Reason (optional)
          <input value={form.reason} onChange={({ target }) => bind("reason").onChange(target.value)} />
        </label>
        <Notice tone="warn">
          This silences {plural(covered.length, "subject")}
          {covered.length > 0 &&
            covered.length <= NAMED_IN_A_PREVIEW &&
            `: ${covered.map(({ name }) => name).join(", ")}`}
          .
        </Notice>
        <Failure error={command.error} />
        <Button type="submit" kind="primary" disabled={command.isPending}>
          Open the window
        </Button>
      </form>
    </Dialog>
  );
}
