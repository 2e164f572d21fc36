import { Link } from "@tanstack/react-router";
import { Monitor, Moon, Sun } from "lucide-react";
import { connection } from "~/api/events";
import { useStore } from "~/store";
import { IconButton } from "~/ui/Button";
import { DESTINATIONS } from "./navigation";
import { theme } from "./theme";

const CONNECTION = {
  connecting: { tone: "neutral", label: "Connecting" },
  live: { tone: "success", label: "Live" },
  lost: { tone: "danger", label: "Offline" },
};

const THEMES = {
  system: { icon: Monitor, next: "light" },
  light: { icon: Sun, next: "dark" },
  dark: { icon: Moon, next: "system" },
} as const;

export function Sidebar() {
  const { tone, label } = CONNECTION[useStore(connection)];
  const current = useStore(theme);
  return (
    <nav className="sidebar" aria-label="Main">
      <div className="brand">
        <img src="/icon.svg" alt="" width={20} height={20} />
        Tutti
      </div>
      <ul>
        {DESTINATIONS.map(({ to, label, icon: Icon }) => (
          <li key={label}>
            <Link className="destination" to={to} activeOptions={{ includeSearch: false }}>
              <Icon />
              <span className="grow">{label}</span>
            </Link>
          </li>
        ))}
      </ul>
      <div className="grow" />
      <div className="row">
        <span className="connection grow" data-tone={tone} role="status">
          {label}
        </span>
        <IconButton
          icon={THEMES[current].icon}
          label={`Theme: ${current}`}
          onClick={() => theme.set(THEMES[current].next)}
        />
      </div>
    </nav>
  );
}
