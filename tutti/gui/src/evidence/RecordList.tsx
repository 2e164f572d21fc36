import { Link } from "@tanstack/react-router";
import { Activity, History, SearchX } from "lucide-react";
import type { KeyboardEvent } from "react";
import { useWorkspaces } from "~/api/workspaces";
import { StandingIcon } from "~/ui/Badge";
import { Command } from "~/ui/Button";
import { Empty, Loaded, Loading } from "~/ui/States";
import { Ago } from "~/ui/Time";
import { VirtualList } from "~/ui/VirtualList";
import type { useRecords } from "./queries";
import { changed, type EvidenceRecord, KINDS, selecting, useView, type View } from "./state";

/** Each is read again on every change, so past this the list moves on instead of growing. */
const MOST_PAGES = 10;

const keyOf = (row: EvidenceRecord | "more") =>
  row === "more" ? row : `${row.ref.kind}:${row.ref.id}`;

export function RecordList(props: { records: ReturnType<typeof useRecords>; liveOnly: boolean }) {
  const { records } = props;
  const { project, statuses, sources, query, listCursor } = useView();
  return (
    <>
      {listCursor && (
        <Link className="evidence-more link" {...changed({ listCursor: undefined })}>
          Back to the newest
        </Link>
      )}
      <Loaded query={records}>
        {({ pages }) => {
          const rows: (EvidenceRecord | "more")[] = pages.flatMap((page) => page.records);
          const next = pages.at(-1)?.nextCursor;
          const grows = next && pages.length < MOST_PAGES;
          if (next) rows.push("more");
          if (!rows.length) return <NoRecords liveOnly={props.liveOnly} />;
          return (
            <VirtualList
              label="Records"
              items={rows}
              keyOf={keyOf}
              rowHeight={58}
              keepsPlace={JSON.stringify([
                props.liveOnly,
                project,
                statuses,
                sources,
                query,
                listCursor,
              ])}
              onNearEnd={grows && !records.isFetching ? records.fetchNextPage : undefined}
            >
              {(row) => {
                if (row !== "more") return <RecordRow record={row} />;
                if (grows) return <Loading lines={2} />;
                return (
                  <Link className="evidence-more link" {...changed({ listCursor: next ?? "" })}>
                    Older records
                  </Link>
                );
              }}
            </VirtualList>
          );
        }}
      </Loaded>
    </>
  );
}

function step(event: KeyboardEvent<HTMLElement>) {
  const row = event.currentTarget.closest("li");
  const neighbours = { ArrowUp: row?.previousElementSibling, ArrowDown: row?.nextElementSibling };
  if (!(event.key in neighbours)) return;
  event.preventDefault();
  neighbours[event.key as keyof typeof neighbours]?.querySelector("a")?.focus();
}

export function RecordRow({ record }: { record: EvidenceRecord }) {
  const view = useView();
  const workspaces = useWorkspaces().data ?? [];
  const { ref, match, verdict } = record;
  const place =
    !view.project && workspaces.length > 1 && workspaces.find(({ id }) => id === record.project);
  const found: View | null = match?.artifactId
    ? { pane: "artifacts", artifactId: match.artifactId }
    : match && { pane: "messages", messageId: match.messageId, messageCursor: match.cursor };
  const about = [record.verdict.label, KINDS[ref.kind], record.agent, place ? place.name : ""];
  const note = match?.text ?? verdict.reason;
  return (
    <Link
      className="item record"
      {...changed({ ...selecting(ref), ...found })}
      data-selected={view.kind === ref.kind && view.id === ref.id}
      onKeyDown={step}
    >
      <StandingIcon of={verdict} />
      <span className="strong truncate">
        <Marked text={record.title || "Untitled"} query={view.query} />
      </span>
      <span className="muted small">{record.startedAt && <Ago unixMs={record.startedAt} />}</span>
      <span className="record-note muted small truncate">{about.filter(Boolean).join(" · ")}</span>
      {note && (
        <span className="record-note small truncate">
          <Marked text={note} query={match ? view.query : ""} />
        </span>
      )}
    </Link>
  );
}

function Marked({ text, query = "" }: { text: string; query?: string }) {
  const words = query.match(/[\p{L}\p{N}]+/gu);
  if (!words) return text;
  const parts = [...text.split(new RegExp(`(${words.join("|")})`, "iu")).entries()];
  return parts.map(([index, part]) => (index % 2 ? <mark key={index}>{part}</mark> : part));
}

function NoRecords({ liveOnly }: { liveOnly: boolean }) {
  const { query, statuses, sources } = useView();
  if (query || statuses || sources) {
    const none = { query: undefined, statuses: undefined, sources: undefined };
    const clear = (
      <Link className="button" {...changed({ ...none, listCursor: undefined })}>
        Clear the filters
      </Link>
    );
    return (
      <Empty icon={SearchX} title="Nothing matches" action={clear}>
        {query && "In messages, only whole words are found."}
      </Empty>
    );
  }
  return (
    <Empty
      icon={liveOnly ? Activity : History}
      title={liveOnly ? "Nothing is running" : "Nothing has run yet"}
      action={<Command>tutti run "your goal"</Command>}
    >
      {liveOnly ? "Work shows here while it runs or waits." : "All work is recorded here."}
    </Empty>
  );
}
