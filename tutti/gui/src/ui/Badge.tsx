import "./feedback.css";
import {
  CircleAlert,
  CircleCheck,
  CircleDashed,
  CircleSlash,
  CircleX,
  LoaderCircle,
  type LucideIcon,
} from "lucide-react";
import type { ReactNode } from "react";
import type { Schemas } from "~/api/client";
import { classes, words } from "~/format";
import WORDS from "../../../progress/tones.json";

export type Tone = "neutral" | "accent" | "info" | "success" | "warning" | "danger";

export function Badge(props: {
  tone?: Tone;
  icon?: LucideIcon;
  title?: string;
  children: ReactNode;
}) {
  return (
    <span className="badge" data-tone={props.tone ?? "neutral"} title={props.title}>
      {props.icon && <props.icon className={classes(props.icon === LoaderCircle && "spin")} />}
      <span className="truncate">{props.children}</span>
    </span>
  );
}

export type Standing = { label: string; tone: Schemas["Progress"]["tone"]; status?: string };

export const TONES: Record<Standing["tone"], Tone> = {
  neutral: "neutral",
  active: "info",
  success: "success",
  warning: "warning",
  error: "danger",
};
const ICONS: Record<Standing["tone"], LucideIcon> = {
  neutral: CircleDashed,
  active: LoaderCircle,
  success: CircleCheck,
  warning: CircleAlert,
  error: CircleX,
};
const ENDED = ["canceled", "cancelled", "archived", "superseded", "stopped", "ineligible"];

/** Of a part that has no progress of its own, such as a step or a check. */
export function standingOf(status: string, label = words(status)): Standing {
  const found = Object.entries(WORDS).find(([, all]) => all.includes(status));
  return { label, status, tone: (found?.[0] as Standing["tone"]) ?? "neutral" };
}

export function lookOf({ tone, status = "" }: Standing): { tone: Tone; icon: LucideIcon } {
  return { tone: TONES[tone], icon: ENDED.includes(status) ? CircleSlash : ICONS[tone] };
}

/** Draws the label and the tone that the daemon gave. */
export function StandingBadge({ of }: { of: Standing }) {
  return <Badge {...lookOf(of)}>{of.label}</Badge>;
}

export function StandingIcon({ of }: { of: Standing }) {
  const { tone, icon: Icon } = lookOf(of);
  return (
    <Icon
      role="img"
      aria-label={of.label}
      data-tone={tone}
      className={classes("toned", Icon === LoaderCircle && "spin")}
    />
  );
}

export const Status = ({ status, label }: { status: string; label?: string }) => (
  <StandingBadge of={standingOf(status, label)} />
);

export const StatusIcon = ({ status, label }: { status: string; label?: string }) => (
  <StandingIcon of={standingOf(status, label)} />
);
