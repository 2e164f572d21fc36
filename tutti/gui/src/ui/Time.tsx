import { useEffect, useState } from "react";
import { ago, duration } from "~/format";

function useNow(everyMs: number | null): number {
  const [, tick] = useState(0);
  useEffect(() => {
    if (everyMs === null) return;
    const timer = setInterval(() => tick(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return Date.now();
}

export function Ago({ unixMs }: { unixMs: number }) {
  const date = new Date(unixMs);
  return (
    <time className="fixed" dateTime={date.toISOString()} title={date.toLocaleString()}>
      {ago(unixMs, useNow(20_000))}
    </time>
  );
}

/** Counts up until it has an end. */
export function Elapsed({ from, to }: { from: number; to?: number | null }) {
  const now = useNow(to ? null : 1000);
  return <span className="elapsed">{duration((to || now) - from)}</span>;
}

const QUIET_MS = 30_000;

/** Shows only once an agent has been quiet for a while. */
export function Quiet({ since }: { since: number }) {
  const quiet = useNow(1000) - since;
  return quiet >= QUIET_MS && <span>last active {duration(quiet)} ago</span>;
}

export function Until({ unixMs }: { unixMs: number }) {
  const shown = new Date(unixMs).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return <span>until {shown}</span>;
}
