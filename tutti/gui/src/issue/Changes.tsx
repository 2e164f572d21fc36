import { FileDiff } from "lucide-react";
import { api } from "~/api/client";
import { sendInput } from "~/api/sessions";
import { DiffView } from "~/diff/DiffView";
import type { Review } from "~/diff/ReviewBar";
import { Select } from "~/ui/Field";
import { Empty, Loading } from "~/ui/States";
import { toast } from "~/ui/Toasts";
import { canRework, mention, rework } from "./TaskActions";
import { type Board, ISSUE, type Task } from "./useIssue";

interface Props {
  board: Board;
  /** Without one, the whole result shows. */
  task?: Task;
  /** By default, the task's latest. */
  runId?: string;
  onPick: (taskId: string) => void;
}

/** Who hears the comments: a plan's agent, or else the next Run of the task. */
function reviewOf(board: Board, task?: Task): Review | undefined {
  const { issueId, sourceSessionId, workspaceId } = board.issue;
  const key = `${issueId}:${task?.taskId ?? ""}`;
  if (board.managed && sourceSessionId) {
    return {
      key,
      subject: task ? mention(board, task) : `the result of Issue ${issueId}`,
      action: "Send to the agent",
      send: (text, id) =>
        sendInput(workspaceId, sourceSessionId, { id, text }).then(() =>
          toast("Your comments were sent."),
        ),
    };
  }
  if (task && canRework(board, task)) {
    return {
      key,
      subject: "your work",
      action: "Rework with comments",
      send: (text) => rework(board, task, text),
    };
  }
}

export function Changes({ board, task, runId, onPick }: Props) {
  const detail = api.useQuery(
    "get",
    `${ISSUE}/tasks/{taskID}`,
    { params: { path: { ...board.path, taskID: task?.taskId ?? "" } } },
    { enabled: !!task, meta: { refreshOn: ["issue"] } },
  );
  const run = detail.data?.runs.find((each) => each.runId === (runId ?? task?.latestRunId));
  const { baseCommit, headCommit } = board.snapshot.execution;
  const [oldCommit, newCommit] = task
    ? [run?.startCommit, run?.resultCommit]
    : [baseCommit, headCommit];
  const options = [
    { value: "", label: board.finished ? "The whole result" : "All accepted work" },
    ...board.tasks
      .filter((each) => each.latestRunId)
      .map(({ taskId, title }) => ({ value: taskId, label: `${title} (${taskId})` })),
  ];
  const picker = (
    <Select label="Changes of" value={task?.taskId ?? ""} options={options} onChange={onPick} />
  );

  if (oldCommit && newCommit && oldCommit !== newCommit) {
    return (
      <DiffView
        key={task?.taskId}
        workspaceId={board.path.workspaceID}
        oldCommit={oldCommit}
        newCommit={newCommit}
        review={reviewOf(board, task)}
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
