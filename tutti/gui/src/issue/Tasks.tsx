/** An Issue's tasks: as a board, a list or a graph. */

import { ListChecks } from "lucide-react";
import { useAgentName } from "~/api/agents";
import { Diffstat } from "~/diff/Diffstat";
import { usage } from "~/format";
import { TaskGraph } from "~/graph/TaskGraph";
import { Times } from "~/progress/Waits";
import { Badge, lookOf, StandingBadge, StandingIcon, standingOf } from "~/ui/Badge";
import { ChecksBadge } from "~/ui/Checks";
import { RepairsBadge } from "~/ui/Repairs";
import { Empty } from "~/ui/States";
import { Elapsed } from "~/ui/Time";
import { type Board, type Run, statusOf, type Task, titleOf } from "./useIssue";

interface Props {
  board: Board;
  view: "board" | "list" | "graph";
  selected?: string;
  onSelect: (taskId: string) => void;
}

const COLUMNS = [
  { title: "To do", status: "not_started", always: true },
  { title: "Running", status: "running", always: true },
  { title: "In review", status: "pending_acceptance", always: true },
  { title: "Failed", status: "failed" },
  { title: "Canceled", status: "canceled" },
  { title: "Done", status: "completed", always: true },
];

export function Tasks({ board, view, selected, onSelect }: Props) {
  const nameOf = useAgentName(board.path.workspaceID);
  const active = board.tasks.filter((task) => !task.supersededAtUnix);
  const opens = ({ taskId }: Task) => ({
    "aria-pressed": taskId === selected,
    onClick: () => onSelect(taskId),
  });

  if (!active.length) {
    return (
      <Empty icon={ListChecks} title="No tasks yet">
        Add one with <code>tutti issue task create {board.issue.shortId}</code>.
      </Empty>
    );
  }
  if (view === "graph") {
    const tasks = active.map((task) => ({
      id: task.taskId,
      title: titleOf(task),
      dependsOn: task.dependencyTaskIds,
      standing: { ...task.standing, status: task.status },
      note: (
        <>
          {nameOf(task.agentTargetId)}
          {task.latestRunId && " · "}
          <RunTime run={board.latestRunOf(task)} />
        </>
      ),
    }));
    return (
      <div className="card issue-graph">
        <TaskGraph tasks={tasks} selected={selected} onSelect={onSelect} />
      </div>
    );
  }
  if (view === "list") {
    return (
      <ul className="card divided fixed" aria-label="Tasks">
        {board.tasks.map((task) => (
          <li key={task.taskId}>
            <button type="button" className="item task-row" {...opens(task)}>
              <StandingIcon of={{ ...task.standing, status: statusOf(task) }} />
              <span className="task-title row">
                <span className={task.supersededAtUnix ? "muted truncate" : "strong truncate"}>
                  {titleOf(task)}
                </span>
                <code className="muted truncate">{task.taskId}</code>
              </span>
              <Evidence run={board.latestRunOf(task)} />
              <span className="muted small fixed">{usage(task.usage)}</span>
              <span className="task-agent muted small truncate">{nameOf(task.agentTargetId)}</span>
              <span className="task-time muted small">
                <RunTime run={board.latestRunOf(task)} />
              </span>
            </button>
          </li>
        ))}
      </ul>
    );
  }
  return (
    <div className={board.finished ? "board fixed" : "board grow"}>
      {COLUMNS.map(({ title, status, always }) => {
        const tasks = active.filter((task) => task.status === status);
        if (!tasks.length && (!always || board.finished)) return null;
        const { tone, icon: Icon } = lookOf(standingOf(status));
        return (
          <section key={status} aria-label={title}>
            <h3 className="row">
              <Icon className="toned" data-tone={tone} />
              {title} <span className="muted">{tasks.length}</span>
            </h3>
            <ul>
              {tasks.map((task) => (
                <li key={task.taskId}>
                  <button type="button" className="task-card" {...opens(task)}>
                    <span className="strong">{titleOf(task)}</span>
                    <Stage task={task} />
                    <span className="row muted small">
                      <span className="truncate grow">{nameOf(task.agentTargetId)}</span>
                      {task.status !== "not_started" && <RunTime run={board.latestRunOf(task)} />}
                    </span>
                    {task.status === "not_started" ? (
                      task.dependencyTaskIds.length > 0 && (
                        <span className="muted small truncate">
                          After {task.dependencyTaskIds.join(", ")}
                        </span>
                      )
                    ) : (
                      <Evidence run={board.latestRunOf(task)} />
                    )}
                  </button>
                </li>
              ))}
            </ul>
          </section>
        );
      })}
    </div>
  );
}

export function RunTime({ run }: { run?: Run }) {
  return run && <Elapsed from={run.createdAtUnixMs} to={run.completedAtUnixMs} />;
}

function Stage({ task: { standing } }: { task: Task }) {
  return (
    standing.wait && (
      <span className="row wrap">
        <StandingBadge of={standing} />
        <Times wait={standing.wait} />
      </span>
    )
  );
}

function Evidence({ run }: { run?: Run }) {
  if (run?.errorMessage)
    return (
      <span className="task-error small truncate" title={run.errorMessage}>
        {run.errorMessage}
      </span>
    );
  if (!run?.diffstat && !run?.verification) return null;
  const { diffstat, verification } = run;
  return (
    <span className="task-evidence row wrap">
      {!!verification?.conflictPaths.length && <Badge tone="danger">Conflict</Badge>}
      <ChecksBadge checks={verification?.checks ?? []} />
      <RepairsBadge repairs={run.repairs} />
      {run.ignoredWork ? (
        <Badge tone="warning">Ignored files</Badge>
      ) : (
        diffstat?.filesChanged === 0 && <Badge tone="warning">Changed nothing</Badge>
      )}
      {diffstat && <Diffstat stat={{ ...diffstat, filesChanged: undefined }} />}
    </span>
  );
}
