import "./feedback.css";
import {
  Circle,
  CircleAlert,
  CircleCheck,
  CircleDashed,
  CircleDot,
  CirclePause,
  CircleSlash,
  CircleX,
  LoaderCircle,
  type LucideIcon,
} from "lucide-react";
import type { ReactNode } from "react";
import { classes, words } from "~/format";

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

const LOOKS: [Tone, LucideIcon, string[]][] = [
  ["neutral", CircleDashed, ["not_started", "queued", "pending", "submitted"]],
  ["info", LoaderCircle, ["running", "settling", "archiving"]],
  ["accent", CircleDot, ["pending_acceptance", "pending_review", "awaiting_approval"]],
  ["warning", CircleAlert, ["waiting", "needs_you", "blocked", "interrupted"]],
  ["warning", CirclePause, ["paused", "limited"]],
  ["success", CircleCheck, ["completed", "accepted", "pass", "succeeded", "watching"]],
  ["danger", CircleX, ["failed", "fail", "error", "failing"]],
  [
    "neutral",
    CircleSlash,
    ["canceled", "archived", "superseded", "stopped", "ineligible", "no_change"],
  ],
];

/** One status has one colour and one shape everywhere. */
export function lookOf(status: string): { tone: Tone; icon: LucideIcon } {
  const [tone, icon] = LOOKS.find(([, , all]) => all.includes(status)) ?? ["neutral", Circle];
  return { tone, icon };
}

export function Status({ status, label }: { status: string; label?: string }) {
  return <Badge {...lookOf(status)}>{label ?? words(status)}</Badge>;
}

export function StatusIcon({ status, label }: { status: string; label?: string }) {
  const { tone, icon: Icon } = lookOf(status);
  return (
    <Icon
      role="img"
      aria-label={label ?? words(status)}
      data-tone={tone}
      className={classes("toned", Icon === LoaderCircle && "spin")}
    />
  );
}
