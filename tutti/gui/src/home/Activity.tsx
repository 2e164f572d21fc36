/** What runs and what has finished, of every kind of work, as the status oracle sees it. */

import { Link } from "@tanstack/react-router";
import { api, type Schemas } from "~/api/client";
import { useWorkspace } from "~/api/workspaces";
import { words } from "~/format";
import { pageOf, type Subject } from "~/progress/api";
import { StandingIcon } from "~/ui/Badge";
import { Section } from "~/ui/Page";
import { Prose } from "~/ui/Prose";
import { Loaded } from "~/ui/States";
import { Ago, Elapsed } from "~/ui/Time";

type Work = Schemas["EvidenceRecord"];

const LIVE = { liveOnly: true, withoutRuns: true, limit: 30 };
// A conversation is never finished, and the sidebar lists them.
const FINISHED = {
  statuses: "completed,completed_empty,failed,timed_out,cancelled,aborted",
  sources: "plan,issue,solo,autopilot",
  withoutRuns: true,
  limit: 8,
};

const KINDS: Partial<Record<Work["source"], string>> = { agent: "Conversation", solo: "Solo task" };

export function Activity() {
  return (
    <>
      <WorkList title="Under way" query={LIVE} empty="Nothing is under way." />
      <WorkList
        title="Finished"
        query={FINISHED}
        empty="Finished work comes here, with its branch and its checks."
      />
    </>
  );
}

function WorkList({
  title,
  query,
  empty,
}: {
  title: string;
  query: typeof LIVE | typeof FINISHED;
  empty: string;
}) {
  const work = api.useQuery(
    "get",
    "/v1/evidence/records",
    { params: { query } },
    // What waits for the user has a section of its own, but an execution goes on meanwhile.
    {
      meta: { refreshOn: ["evidence"] },
      select: ({ records }) =>
        records.filter(
          ({ ref, effectiveHealth }) =>
            effectiveHealth !== "needs_user" || ref.kind === "execution",
        ),
    },
  );
  return (
    <Section title={title}>
      <Loaded query={work}>
        {(records) =>
          records.length ? (
            <ul className="card divided">
              {records.map((record) => (
                <li key={`${record.ref.kind}:${record.ref.id}`}>
                  <WorkRow work={record} />
                </li>
              ))}
            </ul>
          ) : (
            <p className="nothing">{empty}</p>
          )
        }
      </Loaded>
    </Section>
  );
}

function WorkRow({ work }: { work: Work }) {
  const { title, source, verdict, startedAt, endedAt } = work;
  const workspace = useWorkspace(work.project ?? "");
  return (
    <Link {...pageOf(work.ref as Subject)} className="item">
      <StandingIcon of={verdict} />
      <span className="grow">
        <span className="work-line strong truncate">{title}</span>
        {verdict.reason && (
          <span className="work-line muted small truncate">
            <Prose>{verdict.reason}</Prose>
          </span>
        )}
      </span>
      <span className="muted small fixed wide-only">
        {[verdict.label, KINDS[source] ?? words(source), workspace?.name]
          .filter(Boolean)
          .join(" · ")}
      </span>
      <span className="work-time muted small">
        {endedAt ? (
          <Ago unixMs={endedAt} />
        ) : (
          startedAt && !verdict.terminal && <Elapsed from={startedAt} />
        )}
      </span>
    </Link>
  );
}
