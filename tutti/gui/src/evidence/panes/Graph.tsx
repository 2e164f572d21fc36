import { Link } from "@tanstack/react-router";
import { Workflow } from "lucide-react";
import type { Schemas } from "~/api/client";
import { words } from "~/format";
import { MOST_DRAWN, TaskGraph } from "~/graph/TaskGraph";
import { Status, StatusIcon, standingOf } from "~/ui/Badge";
import { Empty } from "~/ui/States";
import { VirtualList } from "~/ui/VirtualList";
import { changed, KINDS, scoped, selecting, useChange, useView } from "../state";

type Operation = Schemas["GraphOperation"];

const LANES: Partial<Record<Operation["status"], string>> = {
  awaiting_approval: "pending_acceptance",
  escalated: "needs_you",
};
const statusOf = ({ status, rawStatus }: Operation) =>
  ["canceled", "superseded"].includes(rawStatus) ? rawStatus : (LANES[status] ?? status);
const idOf = (operation: Operation) => operation.id;

export function Graph({ detail: { operations, record } }: { detail: Schemas["RecordDetail"] }) {
  const { operationId } = useView();
  const change = useChange();
  const chosen = operations.find(({ id }) => id === operationId);
  const choose = (id: string) => change(scoped(id === operationId ? {} : { operationId: id }));
  if (!operations.length) {
    return (
      <Empty icon={Workflow} title="No graph">
        This {KINDS[record.ref.kind].toLowerCase()} has no tasks or stages. Its timeline shows what
        happened.
      </Empty>
    );
  }
  return (
    <>
      {operations.length > MOST_DRAWN ? (
        <VirtualList label="Tasks" items={operations} keyOf={idOf} rowHeight={40}>
          {(each) => (
            <button type="button" className="item" onClick={() => choose(each.id)}>
              <StatusIcon status={statusOf(each)} />
              <span className="strong truncate grow">{each.title}</span>
              <span className="muted small truncate">
                {each.dependsOn.length > 0 && `after ${each.dependsOn.join(", ")}`}
              </span>
            </button>
          )}
        </VirtualList>
      ) : (
        <div className="evidence-graph scroll">
          <TaskGraph
            tasks={operations.map((each) => ({
              ...each,
              standing: standingOf(statusOf(each)),
              note: [words(statusOf(each)), each.agent].filter(Boolean).join(" · "),
            }))}
            selected={operationId}
            onSelect={choose}
          />
        </div>
      )}
      <div className="action-bar">
        {chosen ? (
          <Chosen operation={chosen} />
        ) : (
          <p className="muted">Choose a step to see its evidence.</p>
        )}
      </div>
    </>
  );
}

function Chosen({ operation }: { operation: Operation }) {
  return (
    <>
      <span className="row evidence-heading">
        <span className="strong truncate">{operation.title}</span>
        <Status status={statusOf(operation)} />
      </span>
      <span className="row">
        {(["timeline", "messages", "artifacts"] as const).map((pane) => (
          <Link key={pane} className="button" {...changed({ pane })}>
            {words(pane)}
          </Link>
        ))}
        {operation.ref && (
          <Link className="button" {...changed({ ...selecting(operation.ref), pane: "overview" })}>
            Its {KINDS[operation.ref.kind]}
          </Link>
        )}
      </span>
    </>
  );
}
