import { ApiError, api, body, http, queryClient, type Schemas } from "~/api/client";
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
    { meta: { refreshOn: ["task", "session"] } },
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

async function decided(request: Promise<{ data?: Task }>, kept: string) {
  try {
    const task = await body(request);
    // At once, or a second click would be made on the old task, and conflict with the first.
    queryClient.setQueryData(api.queryOptions("get", TASK, pathOf(task)).queryKey, task);
  } catch (error) {
    if (!(error instanceof ApiError && error.reason === "TASK_REVISION_CONFLICT")) throw error;
    throw new Error(`The task had changed, and is now shown as it is. ${kept}`);
  }
}

export async function reply(task: Task, message: string) {
  const { params, body } = onlyIfUnchanged(task);
  const request = http.POST(`${TASK}/reply`, { params, body: { ...body, message } });
  await decided(request, "Your reply was not sent, and is kept.");
  toast("Your reply was sent.");
}

export const accept = (task: Task) =>
  decided(http.POST(`${TASK}/accept`, onlyIfUnchanged(task)), "It was not closed.");
