import { X } from "lucide-react";
import { type ReactNode, useEffect, useId, useRef, useState } from "react";
import { type Command, useCommand } from "../api/queries.ts";
import { Button } from "./controls.tsx";
import { Failure } from "./layout.tsx";

interface DialogProps {
  readonly title: string;
  /** Slides in from the side, for reading rather than answering. */
  readonly drawer?: boolean;
  readonly onClose: () => void;
  readonly children: ReactNode;
}

/** Open while it is mounted. The browser traps the focus, closes it on Escape and gives the focus back. */
export function Dialog({ title, drawer, onClose, children }: DialogProps): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useEffect(() => {
    dialog.current?.showModal();
    dialog.current?.querySelector("textarea")?.focus();
  }, []);
  return (
    <dialog ref={dialog} className={drawer ? "drawer" : "modal"} closedby="any" aria-labelledby={id} onClose={onClose}>
      <header className="spread">
        <h2 id={id}>{title}</h2>
        <Button kind="quiet" icon={X} aria-label="Dismiss" onClick={() => dialog.current?.close()} />
      </header>
      <div className="stack">{children}</div>
    </dialog>
  );
}

/** A command that first needs a few words from the person. */
export interface Question {
  readonly title: string;
  readonly explanation: string;
  readonly label: string;
  readonly required: boolean;
  readonly submit: string;
  command(answer: string): Command;
  onDone?(response: Response): void;
}

/** Returns the dialog to render, and a function that opens it. */
export function useQuestion(): [ReactNode, (question: Question) => void] {
  const [question, ask] = useState<Question>();
  return [question && <QuestionDialog key={question.title} question={question} onClose={() => ask(undefined)} />, ask];
}

function QuestionDialog({ question, onClose }: { question: Question; onClose: () => void }): ReactNode {
  const [answer, setAnswer] = useState("");
  const command = useCommand();
  return (
    <Dialog title={question.title} onClose={onClose}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          const onSuccess = (response: Response): void => {
            onClose();
            question.onDone?.(response);
          };
          command.mutate(question.command(answer.trim()), { onSuccess });
        }}
      >
        <p className="muted">{question.explanation}</p>
        <label className="field">
          {question.required ? question.label : `${question.label} (optional)`}
          <textarea rows={2} value={answer} onChange={(event) => setAnswer(event.target.value)} />
        </label>
        <Failure error={command.error} />
        <Button type="submit" kind="primary" disabled={command.isPending || (question.required && !answer.trim())}>
          {question.submit}
        </Button>
      </form>
    </Dialog>
  );
}
