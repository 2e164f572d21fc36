import { useInbox } from "~/api/inbox";
import { words } from "~/format";
import { Status } from "~/ui/Badge";
import type { TaskRow } from "./api";

/** The status whose colour and shape it takes, and its own words. */
type Look = [status: string, label: string];

const STAGES: Partial<Record<TaskRow["stage"], Look>> = {
  queued: ["queued", "Queued"],
  preparing: ["running", "Setting up"],
  working: ["running", "Working"],
  saving: ["running", "Committing"],
  checking: ["running", "Checking"],
};

const REVIEWS: Partial<Record<TaskRow["review_state"], Look>> = {
  waiting_on_you: ["needs_you", "Waiting on you"],
  ready_for_review: ["pending_review", "Ready for review"],
  ready_for_follow_up: ["needs_you", "Ready for follow-up"],
  close_pending: ["running", "Closing"],
  accepted: ["accepted", "Accepted"],
  closed_after_done: ["completed", "Closed after done"],
};

export function TaskStatus({ task }: { task: TaskRow }) {
  const need = useInbox().data?.find((item) => item.soloTaskId === task.task_id);
  const held = need && (need.kind !== "task" || task.review_state === "close_pending");
  const [status, label] = held
    ? ["needs_you", "Needs you"]
    : (REVIEWS[task.review_state] ?? STAGES[task.stage] ?? ["canceled", words(task.state)]);
  return <Status status={status} label={label} />;
}
