import { api, type Schemas } from "~/api/client";

export const ISSUE = "/v1/workspaces/{workspaceID}/issues/{issueID}";
export const EXECUTION = "/v1/workspaces/{workspaceID}/tutti-executions/{issueID}";

export type Task = Schemas["TaskView"];
export type Run = Schemas["RunView"];

/** An Issue together with its execution, as every part of its page needs it. */
export type Board = Schemas["IssueDetail"] & {
  snapshot: Schemas["Snapshot"];
  path: { workspaceID: string; issueID: string };
  /** A plan owns it, so only its source conversation may change it. */
  managed: boolean;
  finished: boolean;
  latestRunOf: (task: Task) => Run | undefined;
};

export const isFinished = (issue: Schemas["IssueView"]) =>
  ["completed", "archived"].includes(issue.executionStatus);

export function useIssue(workspaceID: string, issueID: string) {
  const path = { workspaceID, issueID };
  // What it waits for also depends on its agents' turns, so these follow every topic.
  const detail = api.useQuery("get", ISSUE, { params: { path } });
  const snapshot = api.useQuery("get", EXECUTION, { params: { path } });
  const { recentRuns = [], earlierRuns = [] } = detail.data ?? {};
  const runs = new Map([...recentRuns, ...earlierRuns].map((run) => [run.runId, run]));
  const data: Board | undefined = detail.data &&
    snapshot.data && {
      ...detail.data,
      snapshot: snapshot.data,
      path,
      managed: detail.data.issue.planningSource === "tutti_mode_plan",
      finished: isFinished(detail.data.issue),
      latestRunOf: (task) => runs.get(task.latestRunId ?? ""),
    };
  return {
    data,
    error: detail.error ?? snapshot.error,
    refetch: () => Promise.all([detail.refetch(), snapshot.refetch()]),
  };
}

export const nameOfRun = (runs: Run[], run: Run) => `Run ${runs.indexOf(run) + 1}`;

export const titleOf = ({ title, standing: { tryNumber } }: Task) =>
  tryNumber > 1 ? `${title} (try ${tryNumber})` : title;

export const statusOf = (task: Task) => (task.supersededAtUnix ? "superseded" : task.status);
