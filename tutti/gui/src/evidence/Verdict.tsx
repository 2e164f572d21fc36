/** Draws what the daemon's oracle said. Nothing here decides a status or its tone. */

import { CircleHelp, CircleMinus, type LucideIcon, TimerOff, Unplug } from "lucide-react";
import type { Schemas } from "~/api/client";
import { classes } from "~/format";
import { Badge, lookOf, type Tone } from "~/ui/Badge";
import { STATUSES, type Status } from "./state";

type Verdict = Schemas["StatusVerdict"];

export const TONES: Record<Verdict["tone"], Tone> = {
  neutral: "neutral",
  active: "info",
  success: "success",
  warning: "warning",
  error: "danger",
};

const OWN_ICONS: Partial<Record<Status, LucideIcon>> = {
  completed_empty: CircleMinus,
  timed_out: TimerOff,
  cancelled: lookOf("canceled").icon,
  aborted: lookOf("failed").icon,
  stale: Unplug,
  unknown: CircleHelp,
};
const iconOf = (status: Status) => OWN_ICONS[status] ?? lookOf(status).icon;

export function VerdictBadge({ verdict: { status, tone } }: { verdict: Verdict }) {
  return (
    <Badge tone={TONES[tone]} icon={iconOf(status)}>
      {STATUSES[status]}
    </Badge>
  );
}

export function VerdictIcon({ verdict: { status, tone } }: { verdict: Verdict }) {
  const Icon = iconOf(status);
  const className = classes("toned", status === "running" && "spin");
  return <Icon aria-hidden data-tone={TONES[tone]} className={className} />;
}
