import { Link } from "@tanstack/react-router";
import {
  ArrowLeft,
  ClipboardCheck,
  FileQuestion,
  GitPullRequestDraft,
  MessageSquare,
  SquareKanban,
  TriangleAlert,
} from "lucide-react";
import { useEffect, useEffectEvent } from "react";
import { ApiError, type Schemas } from "~/api/client";
import { words } from "~/format";
import { Badge, StandingBadge } from "~/ui/Badge";
import { Empty, Loaded } from "~/ui/States";
import { Tabs } from "~/ui/Tabs";
import { toast } from "~/ui/Toasts";
import { Controls } from "./Controls";
import { ArtifactView } from "./panes/ArtifactView";
import { Graph } from "./panes/Graph";
import { Overview } from "./panes/Overview";
import { Paged } from "./panes/Paged";
import { Stored } from "./panes/Raw";
import { isPaged, useDetail, usePage } from "./queries";
import {
  changed,
  KINDS,
  opened,
  PANES,
  type Ref,
  selecting,
  unplaced,
  useChange,
  useView,
} from "./state";

const compact = new Intl.NumberFormat("en", { notation: "compact" });

export function Detail({ selection }: { selection: Ref }) {
  const view = useView();
  const change = useChange();
  const pane = view.pane ?? "overview";
  const detail = useDetail(selection);
  const page = usePage(selection, pane, view);

  const project = detail.data?.record.project;
  const elsewhere = view.project && project && project !== view.project;
  const close = useEffectEvent(() => {
    toast("The record was closed, since it belongs to another workspace.");
    change(selecting(), true);
  });
  useEffect(() => {
    if (elsewhere) close();
  }, [elsewhere]);

  if (detail.error instanceof ApiError && detail.error.status === 404) {
    const back = (
      <Link className="button" {...changed(selecting())}>
        Back to the list
      </Link>
    );
    return (
      <Empty icon={FileQuestion} title="This record does not exist" action={back}>
        It may have been deleted, or belong to another state folder.
      </Empty>
    );
  }
  const counts = detail.data?.counts;
  const notes: Record<string, number | undefined> = {
    messages: counts?.messages,
    tools: counts?.toolCalls,
  };
  const tabs = PANES.map((value) => ({
    value,
    label: words(value),
    note: notes[value] ? compact.format(notes[value]) : undefined,
  }));
  const artifactId = pane === "artifacts" && view.artifactId;
  return (
    <>
      <Header detail={detail.data} failing={!!(page.error || detail.error)} />
      <div className="toolbar">
        <Tabs
          // The counts widen the tabs, which can push the chosen one out of view.
          key={counts ? "counted" : "loading"}
          label="Panes"
          tabs={tabs}
          value={pane}
          onChange={(pane) => change({ pane, ...unplaced, ...opened(undefined) })}
        />
      </div>
      <div className="evidence-pane" role="tabpanel" aria-label={words(pane)}>
        {pane === "raw" && <Stored selection={selection} />}
        {artifactId ? (
          <ArtifactView key={artifactId} id={artifactId} />
        ) : isPaged(pane) ? (
          <Paged pane={pane} query={page} detail={detail.data} />
        ) : (
          <Loaded query={detail}>
            {(found) => (pane === "graph" ? <Graph detail={found} /> : <Overview detail={found} />)}
          </Loaded>
        )}
      </div>
    </>
  );
}

function Header({ detail, failing }: { detail?: Schemas["RecordDetail"]; failing: boolean }) {
  const { record, parent } = detail ?? {};
  const partial = failing || record?.lineage.partial || !!detail?.warnings.length;
  return (
    <header className="evidence-header">
      <Link
        className="button ghost square evidence-back"
        aria-label="Back to the list"
        {...changed(selecting())}
      >
        <ArrowLeft />
      </Link>
      <div className="evidence-heading">
        <h2 className="truncate" title={record?.title}>
          {record ? record.title || "Untitled" : "Record"}
        </h2>
        <div className="row muted small">
          {record && <StandingBadge of={record.verdict} />}
          {partial && (
            <Badge tone="warning" icon={TriangleAlert} title="Some of its evidence is missing">
              Partial
            </Badge>
          )}
          <span className="truncate">
            {record && KINDS[record.ref.kind]}
            {parent && " in "}
            {parent && (
              <Link className="link" {...changed(selecting(parent.ref))}>
                {parent.title || "Untitled"}
              </Link>
            )}
          </span>
        </div>
      </div>
      {detail && (
        <Controls detail={detail}>
          <OwnPage record={detail.record} />
        </Controls>
      )}
    </header>
  );
}

const OWN_PAGES = {
  session: { to: "/conversations/$id", label: "Conversation", icon: MessageSquare },
  execution: { to: "/issues/$id", label: "Board", icon: SquareKanban },
  task: { to: "/tasks/$id", label: "Review", icon: ClipboardCheck },
  run: undefined,
  attempt: { to: "/autopilot/$id", label: "Attempt", icon: GitPullRequestDraft },
} as const;

/** The way to where one works with it. */
function OwnPage({ record: { ref, source } }: { record: Schemas["EvidenceRecord"] }) {
  const page = OWN_PAGES[ref.kind];
  if (!page || (ref.kind === "session" && source !== "agent")) return null;
  return (
    <Link className="button ghost" to={page.to} params={{ id: ref.id }} aria-label={page.label}>
      <page.icon />
      <span className="wide-only">{page.label}</span>
    </Link>
  );
}
