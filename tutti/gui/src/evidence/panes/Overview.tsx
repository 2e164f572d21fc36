import { Link } from "@tanstack/react-router";
import type { Schemas } from "~/api/client";
import { useWorkspace } from "~/api/workspaces";
import { TONES } from "~/ui/Badge";
import { Markdown } from "~/ui/Markdown";
import { Facts, Section } from "~/ui/Page";
import { Prose } from "~/ui/Prose";
import { Notice } from "~/ui/States";
import { Elapsed } from "~/ui/Time";
import { RecordRow } from "../RecordList";
import { Whole } from "./ItemRow";

const when = (unixMs: number | null) =>
  unixMs &&
  new Date(unixMs).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function Overview({ detail }: { detail: Schemas["RecordDetail"] }) {
  const { record, children, summary } = detail;
  const { verdict, lineage, startedAt, endedAt } = record;
  const workspace = useWorkspace(record.project ?? "");
  return (
    <div className="scroll grow" tabIndex={0}>
      <div className="evidence-overview stack loose">
        {verdict.reason && (
          <Notice tone={TONES[verdict.tone]}>
            <Prose>{verdict.reason}</Prose>
            {record.reason?.evidenceRefs.map(
              ({ artifactId, label }) =>
                artifactId && (
                  <p key={artifactId}>
                    <Whole id={artifactId}>{`Read the output of ${label}`}</Whole>
                  </p>
                ),
            )}
          </Notice>
        )}
        {detail.warnings.map((warning) => (
          <Notice key={warning} tone="warning">
            {warning}
          </Notice>
        ))}
        {lineage.partial && (
          <Notice>
            What this was part of has been deleted, or it has more parts than are listed here.
          </Notice>
        )}
        <Facts
          facts={{
            Workspace: workspace?.name,
            Agent: record.agent,
            Started: when(startedAt),
            Ended: when(endedAt),
            Duration: startedAt && (endedAt || !verdict.terminal) && (
              <Elapsed from={startedAt} to={endedAt} />
            ),
            ...Object.fromEntries(detail.facts.map(({ label, value }) => [label, value])),
            ...Object.fromEntries(
              detail.related.map(({ label, ref }) => [
                label,
                <Link key={label} to="/history" search={ref} className="link">
                  Open it
                </Link>,
              ]),
            ),
            "Stored status": record.rawStatus !== record.status && record.rawStatus && (
              <code>{record.rawStatus}</code>
            ),
            Id: <code>{record.ref.id}</code>,
          }}
        />
        {summary && (
          <Section title="Summary">
            <Markdown>{summary}</Markdown>
          </Section>
        )}
        {children.length > 0 && (
          <Section title="Parts" count={children.length}>
            <ul className="card divided">
              {children.map((child) => (
                <li key={`${child.ref.kind}:${child.ref.id}`}>
                  <RecordRow record={child} />
                </li>
              ))}
            </ul>
          </Section>
        )}
      </div>
    </div>
  );
}
