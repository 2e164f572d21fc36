import { SlidersHorizontal, Waypoints, X } from "lucide-react";
import { useCallback, useState } from "react";
import { Button } from "~/ui/Button";
import { Popover } from "~/ui/Dialog";

export interface Preferences {
  effect: number;
  speed: number;
  orchestrationIntensity: number;
}

export const DEFAULT_PREFERENCES: Preferences = {
  effect: 50,
  speed: 50,
  orchestrationIntensity: 50,
};

const SLIDERS = [
  { name: "effect", label: "Effect", low: "Cheaper models", high: "Best quality" },
  { name: "speed", label: "Speed", low: "One task at a time", high: "Four side by side" },
  {
    name: "orchestrationIntensity",
    label: "Intensity",
    low: "Few large tasks",
    high: "Many small ones",
  },
] as const;

interface Props {
  on: boolean;
  preferences: Preferences;
  onSwitch: (on: boolean) => void;
  onPrefer: (change: Partial<Preferences>) => void;
}

/** The badge that shows Tutti Mode, and the budget that the planner works to. */
export function TuttiMode({ on, preferences, onSwitch, onPrefer }: Props) {
  if (!on) {
    return (
      <Button
        variant="ghost"
        icon={Waypoints}
        aria-label="Turn Tutti Mode on"
        onClick={() => onSwitch(true)}
      >
        /tutti
      </Button>
    );
  }
  return (
    <span className="mode-badge">
      <Popover
        label="Tutti budget"
        trigger={(opener) => (
          <button type="button" title="Set effect, speed and intensity" {...opener}>
            <SlidersHorizontal />
            Tutti Mode
          </button>
        )}
      >
        <div className="stack">
          <div>
            <h2>Tutti budget</h2>
            <p className="muted small">The planner works to these, from its next turn on.</p>
          </div>
          {SLIDERS.map(({ name, ...slider }) => (
            <Slider
              key={name}
              {...slider}
              value={preferences[name]}
              onSettle={(value) => onPrefer({ [name]: value })}
            />
          ))}
        </div>
      </Popover>
      <button
        type="button"
        aria-label="Turn Tutti Mode off"
        title="Turn Tutti Mode off"
        onClick={() => onSwitch(false)}
      >
        <X />
      </button>
    </span>
  );
}

interface SliderProps {
  label: string;
  low: string;
  high: string;
  value: number;
  onSettle: (value: number) => void;
}

function Slider({ label, low, high, value, onSettle }: SliderProps) {
  const [moved, setMoved] = useState<number>();
  // React's `onChange` fires all through a drag. The browser's own event fires at its end.
  const listen = useCallback(
    (input: HTMLInputElement) => {
      const settle = () => onSettle(input.valueAsNumber);
      input.addEventListener("change", settle);
      return () => input.removeEventListener("change", settle);
    },
    [onSettle],
  );
  return (
    <div className="slider">
      <span className="strong">{label}</span>
      <span className="muted">{moved ?? value}</span>
      <input
        ref={listen}
        type="range"
        aria-label={label}
        min={0}
        max={100}
        value={moved ?? value}
        onChange={(event) => setMoved(event.target.valueAsNumber)}
        onBlur={() => setMoved(undefined)}
      />
      <span className="muted small">{low}</span>
      <span className="muted small">{high}</span>
    </div>
  );
}
