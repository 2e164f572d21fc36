import "./issue.css";
import type { Schemas } from "~/api/client";
import { Status } from "~/ui/Badge";
import { isFinished } from "./useIssue";

type Issue = Schemas["IssueView"];

export function IssueStatus({ issue }: { issue: Issue }) {
  const { executionStatus: status } = issue;
  if (isFinished(issue) || status === "archiving") return <Status status={status} />;
  if (issue.dispatchPaused) return <Status status="paused" />;
  if (status === "pending_goal_review") return <Status status="running" label="Goal Review" />;
  // A plan's agent moves it on. Any other Issue that is not running waits for a person.
  return <Status status={issue.planningSource === "tutti_mode_plan" ? "running" : issue.status} />;
}

export function Progress({ issue }: { issue: Issue }) {
  const parts = {
    success: issue.completedCount,
    accent: issue.pendingAcceptanceCount,
    info: issue.runningCount,
    danger: issue.failedCount,
    neutral: issue.notStartedCount + issue.canceledCount,
  };
  return (
    <span className="row fixed muted">
      <span className="progress">
        {Object.entries(parts).map(
          ([tone, flex]) => flex > 0 && <span key={tone} data-tone={tone} style={{ flex }} />,
        )}
      </span>
      {issue.completedCount} of {issue.taskCount} done
    </span>
  );
}
