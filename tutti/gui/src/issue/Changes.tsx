import { FileDiff } from "lucide-react";
import { api } from "~/api/client";
import { sendInput } from "~/api/sessions";
import { DiffView } from "~/diff/DiffView";
import type { Review } from "~/diff/ReviewBar";
import { useLaterChanges } from "~/landing/api";
import { Select } from "~/ui/Field";
import { Empty, Loading } from "~/ui/States";
import { toast } from "~/ui/Toasts";
import type { Focus } from "./focus";
import { type Board, ISSUE, nameOfRun, type Task } from "./useIssue";
import { canRework, mention, rework } from "./verdicts";

interface Props {
  board: Board;
  /** Without one, the whole result shows. */
  task?: Task;
  /** By default, the task's latest. */
  runId?: string;
  onFocus: (focus: Focus) => void;
}

/** A plan's agent hears the comments on all of its work. */
function plannersReview(board: Board, key: string, subject: string): Review {
  const { sourceSessionId: source, workspaceId } = board.issue;
  const send = async (text: string, id: string) => {
    await sendInput(workspaceId, source ?? "", { id, text });
    toast("Your comments were sent.");
  };
  return { key, subject, action: "Send to the agent", send: board.managed ? send : undefined };
}

/** Without a plan, comments reject the Run that they are on, and go to the next. */
function reviewOf({ board, task, onFocus }: Props, runId: string, runName: string): Review {
  const { issueId } = board.issue;
  if (!task) return plannersReview(board, `${issueId}:`, `the result of Issue ${issueId}`);
  if (board.managed) return plannersReview(board, runId, `${runName} of ${mention(board, task)}`);
  const send = async (feedback: string) => {
    await rework(board, task, { feedback });
    onFocus({ view: "board", task: task.taskId });
  };
  return {
    key: runId,
    subject: "your work",
    action: "Rework with comments",
    question: `Reject ${runName}, and run the task again?`,
    send: runId === task.latestRunId && canRework(board, task) ? send : undefined,
  };
}

export function Changes(props: Props) {
  const { board, task, runId, onFocus } = props;
  const detail = api.useQuery(
    "get",
    `${ISSUE}/tasks/{taskID}`,
    { params: { path: { ...board.path, taskID: task?.taskId ?? "" } } },
    { enabled: !!task, meta: { refreshOn: ["issue"] } },
  );
  const runs = detail.data?.runs ?? [];
  const run = runs.find((each) => each.runId === (runId ?? task?.latestRunId));
  const { baseCommit, headCommit } = board.snapshot.execution;
  const later = useLaterChanges(board.issue.issueId);
  const [oldCommit, newCommit] = task
    ? [run?.startCommit, run?.resultCommit]
    : [later?.oldCommit ?? baseCommit, later?.newCommit ?? headCommit];
  const options = [
    { value: "", label: board.finished ? "The whole result" : "All accepted work" },
    ...board.tasks
      .filter((each) => each.latestRunId)
      .map(({ taskId, title }) => ({ value: taskId, label: `${title} (${taskId})` })),
  ];
  const picker = (
    <>
      <Select
        label="Changes of"
        value={task?.taskId ?? ""}
        options={options}
        onChange={(id) =>
          onFocus({
            view: "changes",
            task: id,
            run: board.tasks.find(({ taskId }) => taskId === id)?.latestRunId ?? undefined,
          })
        }
      />
      {task && run && (
        <Select
          label="Run"
          value={run.runId}
          options={runs.map((each) => ({
            value: each.runId,
            label: `${nameOfRun(runs, each)}, ${each.runId === task.latestRunId ? "the latest" : "replaced"}`,
          }))}
          onChange={(run) => onFocus({ view: "changes", task: task.taskId, run })}
        />
      )}
    </>
  );

  if (oldCommit && newCommit && oldCommit !== newCommit) {
    return (
      <DiffView
        key={run?.runId}
        workspaceId={board.path.workspaceID}
        oldCommit={oldCommit}
        newCommit={newCommit}
        review={reviewOf(props, run?.runId ?? "", run ? nameOfRun(runs, run) : "")}
      >
        {picker}
      </DiffView>
    );
  }
  return (
    <>
      <div className="toolbar">{picker}</div>
      {detail.isLoading ? (
        <Loading />
      ) : (
        <Empty icon={FileDiff} title="No changes to show">
          {baseCommit
            ? "A task's changes show once its Run has ended, and join the result once it is accepted."
            : "These tasks work in place, so Tutti has no commits to compare."}
        </Empty>
      )}
    </>
  );
}
