import { Link } from "@tanstack/react-router";
import { ArrowLeft, FileDiff, Maximize2, ScrollText, X } from "lucide-react";
import { useEffect, useRef } from "react";
import { useAgentName } from "~/api/agents";
import { api } from "~/api/client";
import { Diffstat } from "~/diff/Diffstat";
import { usage, words } from "~/format";
import { AssignmentEditor } from "~/review/AssignmentEditor";
import { type Assignment, assignmentOf } from "~/review/assignments";
import { Transcript } from "~/transcript/Transcript";
import { StandingBadge, Status } from "~/ui/Badge";
import { Button, IconButton } from "~/ui/Button";
import { Checks } from "~/ui/Checks";
import { Markdown } from "~/ui/Markdown";
import { Facts, Section } from "~/ui/Page";
import { Repairs } from "~/ui/Repairs";
import { Failure, Loaded, Notice } from "~/ui/States";
import type { Focus } from "./focus";
import { TaskActions } from "./TaskActions";
import { RunTime } from "./Tasks";
import { type Board, nameOfRun, type Run, type Task, titleOf } from "./useIssue";
import { pathOf, TASK } from "./verdicts";

interface Props {
  board: Board;
  task: Task;
  focus: Focus;
  onFocus: (focus: Focus) => void;
  onDraft: (text: string) => void;
}

/** One task with all its Runs, or the transcript of one of them. */
export function TaskSheet({ board, task, focus, onFocus, onDraft }: Props) {
  const { view } = focus;
  const { taskId } = task;
  const { workspaceID } = board.path;
  const detail = api.useQuery("get", TASK, pathOf(board, task), { meta: { refreshOn: ["issue"] } });
  const open = detail.data?.runs.find(({ runId }) => runId === focus.run);
  const update = api.useMutation("patch", TASK);
  const reassign =
    !board.managed && !board.finished && task.status === "not_started"
      ? (to: Assignment) => update.mutate({ ...pathOf(board, task), body: assignmentOf(to) })
      : undefined;
  const sheet = useRef<HTMLElement>(null);
  useEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    sheet.current?.focus();
    return () => opener?.focus();
  }, []);
  const taskLink = (id: string) => (
    <button
      key={id}
      type="button"
      className="link mono"
      onClick={() => onFocus({ view, task: id })}
    >
      {id}
    </button>
  );

  return (
    <aside
      ref={sheet}
      className="sheet"
      aria-label="Task"
      tabIndex={-1}
      onKeyDown={({ key, target }) =>
        key === "Escape" && !(target as Element).closest("dialog") && onFocus({ view })
      }
    >
      <div className="toolbar">
        {open && (
          <IconButton
            icon={ArrowLeft}
            label="Back to the task"
            onClick={() => onFocus({ view, task: taskId })}
          />
        )}
        <h2 className="truncate" title={task.title}>
          {titleOf(task)}
        </h2>
        {open ? <Status status={open.status} /> : <StandingBadge of={task.standing} />}
        <span className="grow" />
        {open && (
          <Link
            to="/conversations/$id"
            params={{ id: open.agentSessionId }}
            className="button ghost square"
            aria-label="Open as a page, to guide it"
            title="Open as a page, to guide it"
          >
            <Maximize2 />
          </Link>
        )}
        <IconButton icon={X} label="Close the task" onClick={() => onFocus({ view })} />
      </div>
      {open ? (
        <Transcript workspaceId={workspaceID} sessionId={open.agentSessionId} />
      ) : (
        <div className="scroll grow stack loose padded" tabIndex={0}>
          {task.content && <Markdown>{task.content}</Markdown>}
          <Facts
            facts={{
              Id: <code>{taskId}</code>,
              Assigned: (
                <AssignmentEditor workspaceId={workspaceID} assignment={task} onChange={reassign} />
              ),
              Priority: words(task.priority),
              After: task.dependencyTaskIds.length > 0 && (
                <span className="row wrap">{task.dependencyTaskIds.map(taskLink)}</span>
              ),
              Replaces: task.standing.replacesTaskId && taskLink(task.standing.replacesTaskId),
              "Replaced by": task.supersededByTaskId && taskLink(task.supersededByTaskId),
              Folder: task.executionDirectory && <code>{task.executionDirectory}</code>,
              Usage: usage(task.usage),
            }}
          />
          <Section title="Runs" count={detail.data?.runs.length}>
            <Loaded query={detail}>
              {({ runs }) =>
                runs.length ? (
                  runs
                    .toReversed()
                    .map((run) => (
                      <RunCard
                        key={run.runId}
                        run={run}
                        name={nameOfRun(runs, run)}
                        onTranscript={() => onFocus({ view, task: taskId, run: run.runId })}
                        onDiff={() => onFocus({ view: "changes", task: taskId, run: run.runId })}
                      />
                    ))
                ) : (
                  <p className="nothing">It has not started.</p>
                )
              }
            </Loaded>
          </Section>
        </div>
      )}
      {(!open || open.runId === task.latestRunId) && (
        <TaskActions board={board} task={task} onDraft={onDraft} />
      )}
    </aside>
  );
}

function RunCard({
  run,
  name,
  onTranscript,
  onDiff,
}: {
  run: Run;
  name: string;
  onTranscript: () => void;
  onDiff: () => void;
}) {
  const { diffstat, verification } = run;
  const nameOf = useAgentName(run.workspaceId);
  const problem = run.errorMessage || verification?.error;
  return (
    <div className="card padded stack">
      <p className="row wrap muted">
        <strong>{name}</strong>
        <Status status={run.status} />
        <span className="grow truncate">{nameOf(run.agentTargetId)}</span>
        <span>{usage(run.usage)}</span>
        <RunTime run={run} />
      </p>
      {run.summary && <Markdown>{run.summary}</Markdown>}
      <Repairs repairs={run.repairs} />
      {problem && <Failure error={problem} />}
      {!!verification?.conflictPaths.length && (
        <Notice tone="danger">
          It conflicts with accepted work in <code>{verification.conflictPaths.join(", ")}</code>.
        </Notice>
      )}
      {run.ignoredWork && <Notice tone="warning">{run.ignoredWork.text}</Notice>}
      {diffstat?.filesChanged === 0 && !problem && !run.ignoredWork && (
        <Notice tone="warning">This Run changed nothing.</Notice>
      )}
      {!!verification?.checks.length && <Checks checks={verification.checks} />}
      <div className="row wrap">
        <Button
          icon={ScrollText}
          disabled={run.launchStatus !== "dispatched"}
          onClick={onTranscript}
        >
          Transcript
        </Button>
        {!!diffstat?.filesChanged && (
          <Button icon={FileDiff} onClick={onDiff}>
            Diff <Diffstat stat={diffstat} />
          </Button>
        )}
      </div>
    </div>
  );
}
