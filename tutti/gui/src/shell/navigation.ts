import type { LinkProps } from "@tanstack/react-router";
import { House, type LucideIcon } from "lucide-react";
import { createStore } from "~/store";

interface Destination {
  to: LinkProps["to"];
  label: string;
  icon: LucideIcon;
}

/** The sidebar's entries, in order. */
export const DESTINATIONS: Destination[] = [{ to: "/", label: "Home", icon: House }];

/** At phone width the sidebar is a drawer. */
export const drawerOpen = createStore(false);
