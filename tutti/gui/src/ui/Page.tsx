import "./page.css";
import { Menu } from "lucide-react";
import type { ReactNode } from "react";
import { useInbox } from "~/api/inbox";
import { UnsentAnswers } from "~/progress/Question";
import { drawerOpen } from "~/shell/navigation";
import { IconButton } from "./Button";

interface PageProps {
  title: string;
  /** Shown before the title: a workspace's name, or a link to the list that this belongs to. */
  parent?: ReactNode;
  status?: ReactNode;
  actions?: ReactNode;
  /** `column` scrolls as a document. `full` is a flex column that fills the window. */
  layout?: "column" | "full";
  children: ReactNode;
}

export function Page({ title, parent, status, actions, layout = "column", children }: PageProps) {
  const needs = useInbox().data?.length;
  return (
    <>
      <title>{`${needs ? `(${needs}) ` : ""}${title} · Tutti`}</title>
      <header className="page-bar">
        <IconButton
          className="narrow-only"
          icon={Menu}
          label="Open the navigation"
          onClick={() => drawerOpen.set(true)}
        />
        {parent && <span className="page-parent truncate wide-only">{parent}</span>}
        <h1 className="truncate">{title}</h1>
        {status}
        <div className="page-actions">{actions}</div>
      </header>
      <UnsentAnswers />
      {layout === "full" ? (
        <div className="page-full">{children}</div>
      ) : (
        <div className="scroll grow" tabIndex={0}>
          <div className="page-column">{children}</div>
        </div>
      )}
    </>
  );
}

export function Section(props: {
  title: string;
  count?: number;
  actions?: ReactNode;
  children: ReactNode;
}) {
  return (
    <section className="section" aria-label={props.title}>
      <div className="row">
        <h2>{props.title}</h2>
        <span className="muted grow">{props.count || ""}</span>
        {props.actions}
      </div>
      {props.children}
    </section>
  );
}

/** Names and values. One whose value is empty is left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }) {
  return (
    <dl className="facts">
      {Object.entries(facts)
        .filter(([, value]) => value || value === 0)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
