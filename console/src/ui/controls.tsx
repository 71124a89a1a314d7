import * as Dropdown from "@radix-ui/react-dropdown-menu";
import { Check, Copy, type LucideIcon } from "lucide-react";
import { type ComponentProps, type ReactElement, type ReactNode, useState } from "react";

interface ButtonProps extends ComponentProps<"button"> {
  readonly icon?: LucideIcon;
  readonly kind?: "primary" | "quiet";
}

export function Button({ icon: Icon, kind, children, ...rest }: ButtonProps): ReactNode {
  return (
    <button type="button" className="button" data-kind={kind} {...rest}>
      {Icon && <Icon />}
      {children}
    </button>
  );
}

export function Menu({ trigger, children }: { trigger: ReactElement; children: ReactNode }): ReactNode {
  // A modal menu would inject a style element, which the content security policy refuses.
  return (
    <Dropdown.Root modal={false}>
      <Dropdown.Trigger asChild>{trigger}</Dropdown.Trigger>
      <Dropdown.Content className="menu" align="end" sideOffset={6} collisionPadding={8}>
        {children}
      </Dropdown.Content>
    </Dropdown.Root>
  );
}

interface MenuItemProps {
  readonly icon: LucideIcon;
  readonly onSelect: () => void;
  readonly children: ReactNode;
}

export function MenuItem({ icon: Icon, onSelect, children }: MenuItemProps): ReactNode {
  return (
    <Dropdown.Item className="menu-item" onSelect={onSelect}>
      <Icon />
      {children}
    </Dropdown.Item>
  );
}

interface ChoiceProps {
  readonly label: string;
  /** The text for each value. */
  readonly options: Readonly<Record<string, string>>;
  readonly value: string;
  readonly onChange: (value: string) => void;
}

export function MenuChoice({ label, options, value, onChange }: ChoiceProps): ReactNode {
  return (
    <Dropdown.RadioGroup className="menu-group" aria-label={label} value={value} onValueChange={onChange}>
      {Object.entries(options).map(([option, text]) => (
        <Dropdown.RadioItem key={option} className="menu-item" value={option}>
          <Check visibility={option === value ? "visible" : "hidden"} />
          {text}
        </Dropdown.RadioItem>
      ))}
    </Dropdown.RadioGroup>
  );
}

export function Segments({ label, options, value, onChange }: ChoiceProps): ReactNode {
  return (
    <fieldset className="segments" aria-label={label}>
      {Object.entries(options).map(([option, text]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}

export function Select({ label, options, value, onChange }: ChoiceProps): ReactNode {
  return (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.target.value)}>
      {Object.entries(value in options ? options : { ...options, [value]: value }).map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}

/** Reports its text on Enter or when it is emptied, as each search costs the server a scan. */
export function Search({ label, value, onChange }: Omit<ChoiceProps, "options">): ReactNode {
  const [draft, setDraft] = useState({ of: value, text: value });
  const text = draft.of === value ? draft.text : value;
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      maxLength={200}
      value={text}
      onChange={({ target }) => {
        setDraft({ of: value, text: target.value });
        if (!target.value) onChange("");
      }}
      onKeyDown={({ key }) => key === "Enter" && onChange(text.trim())}
    />
  );
}

export function Copyable({ text }: { text: string }): ReactNode {
  const [copied, setCopied] = useState("");
  return (
    <div className="copyable">
      <pre>{text}</pre>
      {window.isSecureContext && (
        <Button
          kind="quiet"
          icon={copied === text ? Check : Copy}
          aria-label={copied === text ? "Copied" : "Copy"}
          onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(text))}
        />
      )}
    </div>
  );
}
