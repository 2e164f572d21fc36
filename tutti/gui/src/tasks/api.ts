import { ApiError, api, body, http, queryClient, type Schemas } from "~/api/client";
import { attachmentIds, type Draft } from "~/composer/draft";
import { toast } from "~/ui/Toasts";

export type TaskRow = Schemas["SoloTaskRow"];
export type Task = Schemas["SoloTaskDetail"];

export const TASKS = "/api/v1/tasks";
export const TASK = `${TASKS}/{taskID}`;

export const pathOf = (task: TaskRow) => ({ params: { path: { taskID: task.task_id } } });

export const useTask = (taskID: string) =>
  api.useQuery(
    "get",
    TASK,
    { params: { path: { taskID } } },
    { meta: { refreshOn: ["task", "session", "inbox"] } },
  );

export const atWork = (task: TaskRow) => task.review_state === "not_reviewable";

export const awaitsUser = (task: TaskRow) =>
  task.state === "open" && task.review_state !== "close_pending";

/** A decision counts only for the task as the page shows it. */
function onlyIfUnchanged(task: Task) {
  return {
    params: { ...pathOf(task).params, header: { "X-Tutti-Task": "1" as const } },
    body: {
      expected_task_id: task.task_id,
      expected_turn_id: task.turn_id,
      expected_turn_count: task.turn_count,
      expected_head_oid: task.head_oid,
      expected_updated_at_millis: task.updated_at_millis,
      expected_state: task.state,
    },
  };
}

const isConflict = (error: unknown) =>
  error instanceof ApiError && error.reason === "TASK_REVISION_CONFLICT";

/** At once, or a second click would be made on the old task. */
async function show(request: Promise<{ data?: Task }>) {
  const task = await body(request);
  queryClient.setQueryData(api.queryOptions("get", TASK, pathOf(task)).queryKey, task);
  return task;
}

/** The daemon refused a decision, since the task is no longer as it was shown. */
export class Outdated extends Error {
  readonly now: Task;

  constructor(now: Task, consequence: string) {
    super(`The task had changed, and is now shown as it is. ${consequence}`);
    this.now = now;
  }
}

/** It answers the turn that the draft is about. Sent again, it still arrives once. */
export async function reply(task: Task, { id, text, about, ...draft }: Draft) {
  const body = {
    request_id: id,
    message: text,
    attachment_ids: attachmentIds(draft),
    expected_turn_id: about ?? task.turn_id,
  };
  try {
    await show(http.POST(`${TASK}/say`, { ...pathOf(task), body }));
  } catch (error) {
    if (!isConflict(error)) throw error;
    const now = await show(http.GET(TASK, pathOf(task)));
    throw new Outdated(now, "Your reply was not sent, and is kept.");
  }
  toast("Your reply was sent.");
}

export async function accept(task: Task) {
  try {
    await show(http.POST(`${TASK}/accept`, onlyIfUnchanged(task)));
  } catch (error) {
    if (!isConflict(error)) throw error;
    const now = await show(http.GET(TASK, pathOf(task)));
    // An earlier click, or another window, may have closed this very result.
    const closed = now.state === "closed" || now.review_state === "close_pending";
    if (!closed || now.turn_id !== task.turn_id) throw new Outdated(now, "It was not closed.");
  }
}
