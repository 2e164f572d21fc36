import type { LinkProps } from "@tanstack/react-router";
import {
  Activity,
  ClipboardCheck,
  GitPullRequestDraft,
  History,
  House,
  type LucideIcon,
  SquareKanban,
} from "lucide-react";
import { createStore } from "~/store";

interface Destination {
  to: LinkProps["to"];
  label: string;
  icon: LucideIcon;
}

/** The sidebar's entries, in order. */
export const DESTINATIONS: Destination[] = [
  { to: "/", label: "Home", icon: House },
  { to: "/tasks", label: "Tasks", icon: ClipboardCheck },
  { to: "/issues", label: "Issues", icon: SquareKanban },
  { to: "/autopilot", label: "Autopilot", icon: GitPullRequestDraft },
  { to: "/fleet", label: "Fleet", icon: Activity },
  { to: "/history", label: "History", icon: History },
];

/** At phone width the sidebar is a drawer. */
export const drawerOpen = createStore(false);

export const paletteOpen = createStore(false);
