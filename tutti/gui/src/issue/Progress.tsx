import "./issue.css";
import type { Schemas } from "~/api/client";

export function Progress({ issue }: { issue: Schemas["IssueView"] }) {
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
