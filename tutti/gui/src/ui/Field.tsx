import "./controls.css";
import { ChevronDown, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { classes } from "~/format";

export function Field(props: { label: string; hint?: ReactNode; children: ReactNode }) {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is the child
    <label className="field">
      <span className="strong">{props.label}</span>
      {props.children}
      {props.hint && <span className="muted small">{props.hint}</span>}
    </label>
  );
}

export interface Option {
  value: string;
  label: string;
  disabled?: boolean;
}

interface SelectProps {
  label: string;
  value: string;
  options: Option[];
  onChange: (value: string) => void;
  icon?: LucideIcon;
  /** Without a border, for a toolbar. */
  quiet?: boolean;
  disabled?: boolean;
}

/** A value that is not among the options shows as itself. */
export function Select({ label, value, options, onChange, icon: Icon, ...rest }: SelectProps) {
  const chosen = options.find((each) => each.value === value);
  const shown = chosen ? options : [{ value, label: value }, ...options];
  return (
    <span className={classes("select", rest.quiet && "quiet")} title={label}>
      {Icon && <Icon className="muted" />}
      <span className="truncate grow" aria-hidden>
        {chosen?.label ?? value}
      </span>
      {!rest.disabled && <ChevronDown className="muted" />}
      <select
        aria-label={label}
        value={value}
        disabled={rest.disabled}
        onChange={(event) => onChange(event.target.value)}
      >
        {shown.map(({ label, ...option }) => (
          <option key={option.value} {...option}>
            {label}
          </option>
        ))}
      </select>
    </span>
  );
}
