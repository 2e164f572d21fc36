import "./controls.css";
import type { LucideIcon } from "lucide-react";
import type { KeyboardEvent, ReactNode } from "react";

export interface Tab<T> {
  value: T;
  label: string;
  icon?: LucideIcon;
  note?: ReactNode;
}

interface Props<T> {
  label: string;
  tabs: readonly Tab<T>[];
  value: T;
  onChange: (value: T) => void;
}

/** At phone width the chosen tab may lie past the edge. */
function reveal(tab: HTMLElement | null) {
  tab?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

export function Tabs<T extends string>({ label, tabs, value, onChange }: Props<T>) {
  function step(event: KeyboardEvent<HTMLElement>) {
    const { previousElementSibling: ArrowLeft, nextElementSibling: ArrowRight } =
      event.currentTarget;
    const next = { ArrowLeft, ArrowRight }[event.key];
    if (next instanceof HTMLElement) {
      next.focus();
      next.click();
    }
  }
  return (
    <div className="tabs" role="tablist" aria-label={label}>
      {tabs.map((tab) => (
        <button
          key={tab.value}
          type="button"
          ref={tab.value === value ? reveal : undefined}
          role="tab"
          aria-selected={tab.value === value}
          tabIndex={tab.value === value ? 0 : -1}
          onClick={() => onChange(tab.value)}
          onKeyDown={step}
        >
          {tab.icon && <tab.icon className="wide-only" />}
          {tab.label}
          {tab.note !== undefined && <span className="muted small">{tab.note}</span>}
        </button>
      ))}
    </div>
  );
}
