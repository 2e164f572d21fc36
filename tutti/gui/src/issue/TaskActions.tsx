import { Check, RotateCcw } from "lucide-react";
import { useState } from "react";
import { api, http } from "~/api/client";
import { Button } from "~/ui/Button";
import { Confirm } from "~/ui/Dialog";
import { Field } from "~/ui/Field";
import { type Board, ISSUE, statusOf, type Task } from "./useIssue";

export const mention = (board: Board, task: Task) =>
  `task ${JSON.stringify(task.taskId)} (${task.title}) of Issue ${board.issue.issueId}`;

export const canRework = (board: Board, task: Task) =>
  !board.finished && ["pending_acceptance", "failed", "canceled"].includes(statusOf(task));

export const rework = (board: Board, task: Task, feedback: string) =>
  http.POST(`${ISSUE}/tasks/{taskID}/rework`, {
    params: { path: { ...board.path, taskID: task.taskId } },
    body: { feedback },
  });

interface Props {
  board: Board;
  task: Task;
  onDraft: (text: string) => void;
}

/** The agent of a plan decides its tasks, so there these only put words in the user's draft. */
export function TaskActions({ board, task, onDraft }: Props) {
  const [reworking, setReworking] = useState(false);
  const accept = api.useMutation("post", `${ISSUE}/tasks/{taskID}/accept`);
  if (!canRework(board, task)) return null;
  const actions = board.managed
    ? {
        accept: () => onDraft(`Accept ${mention(board, task)}.`),
        rework: () => onDraft(`Rework ${mention(board, task)}. What should change: `),
      }
    : {
        accept: () => accept.mutate({ params: { path: { ...board.path, taskID: task.taskId } } }),
        rework: () => setReworking(true),
      };
  return (
    <div className="action-bar">
      <span className="muted small grow">
        {board.managed && "These write to your draft for the agent."}
      </span>
      <Button icon={RotateCcw} onClick={actions.rework}>
        Rework
      </Button>
      {task.status === "pending_acceptance" && (
        <Button variant="primary" icon={Check} busy={accept.isPending} onClick={actions.accept}>
          Accept
        </Button>
      )}
      {reworking && (
        <Confirm
          title="Rework this task"
          action="Run it again"
          onConfirm={({ feedback = "" }) => rework(board, task, feedback)}
          onClose={() => setReworking(false)}
        >
          <Field
            label="What should change?"
            hint="The new Run is told this, and shown the work that you rejected."
          >
            <textarea name="feedback" rows={4} />
          </Field>
        </Confirm>
      )}
    </div>
  );
}
