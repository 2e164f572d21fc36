/** What a place shows when it has nothing else: empty, loading, or failed. */

import "./feedback.css";
import { CircleAlert, Info, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { messageOf } from "~/api/client";
import type { Tone } from "./Badge";
import { Button } from "./Button";
import { Prose } from "./Prose";

export function Empty(props: {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
  action?: ReactNode;
}) {
  return (
    <div className="empty">
      <span className="empty-icon">
        <props.icon />
      </span>
      <p className="empty-title">{props.title}</p>
      {props.children && <div className="muted">{props.children}</div>}
      {props.action && <div className="empty-action">{props.action}</div>}
    </div>
  );
}

export function Loading({ lines = 3 }: { lines?: number }) {
  return (
    <div className="skeleton" role="status" aria-label="Loading" aria-busy>
      {[...Array(lines).keys()].map((line) => (
        <span key={line} />
      ))}
    </div>
  );
}

export function Notice(props: {
  tone?: Tone;
  icon?: LucideIcon;
  action?: ReactNode;
  children: ReactNode;
}) {
  const { tone = "neutral" } = props;
  const Icon = props.icon ?? (tone === "danger" || tone === "warning" ? CircleAlert : Info);
  return (
    <div className="notice" data-tone={tone} role={tone === "danger" ? "alert" : undefined}>
      <Icon className="toned" />
      <div className="notice-text">{props.children}</div>
      {props.action}
    </div>
  );
}

export function Failure({ error, retry }: { error: unknown; retry?: () => unknown }) {
  return (
    <Notice tone="danger" action={retry && <Button onClick={() => retry()}>Try again</Button>}>
      <Prose>{messageOf(error)}</Prose>
    </Notice>
  );
}

interface LoadedProps<T> {
  query: { data: T | undefined; error: unknown; refetch: () => unknown };
  children: (data: T) => ReactNode;
}

/** A query's data, or why there is none yet. */
export function Loaded<T>({ query, children }: LoadedProps<T>) {
  if (query.error) {
    return (
      <div className="padded">
        <Failure error={query.error} retry={query.refetch} />
      </div>
    );
  }
  return query.data === undefined ? <Loading /> : children(query.data);
}
