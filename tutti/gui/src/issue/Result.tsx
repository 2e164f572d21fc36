import { FileDiff, GitBranch } from "lucide-react";
import { api } from "~/api/client";
import { Diffstat } from "~/diff/Diffstat";
import { usage, words } from "~/format";
import { Landing } from "~/landing/Landing";
import { Button, CopyButton } from "~/ui/Button";
import { Checks } from "~/ui/Checks";
import { Prose } from "~/ui/Prose";
import { Loaded, Notice } from "~/ui/States";
import { type Board, EXECUTION } from "./useIssue";

/** What a finished execution produced, and how to take it. */
export function Result({ board, onDiff }: { board: Board; onDiff: () => void }) {
  const { archiveReason, reviews } = board.snapshot.execution;
  const review = reviews.at(-1);
  const query = api.useQuery(
    "get",
    `${EXECUTION}/result`,
    { params: { path: board.path } },
    // The user may merge it in a terminal, and come back.
    { meta: { refreshOn: ["issue"] }, refetchOnWindowFocus: "always", gcTime: 0 },
  );
  return (
    <section className="card fixed" aria-label="Result">
      <Loaded query={query}>
        {(result) => (
          <div className="stack padded">
            {result.resultBranch && result.diffstat ? (
              <div className="row wrap">
                <span className="result-branch row tight">
                  <GitBranch className="muted" />
                  <code>{result.resultBranch}</code>
                  <CopyButton text={result.resultBranch} label="Copy the branch's name" />
                </span>
                <Diffstat stat={result.diffstat} />
                <Button icon={FileDiff} onClick={onDiff}>
                  Review the diff
                </Button>
              </div>
            ) : (
              <p>The tasks worked in place, so there is no result branch.</p>
            )}
            {archiveReason && <Notice>Archived: {archiveReason}</Notice>}
            {result.checks.length > 0 ? (
              <Checks checks={result.checks} />
            ) : (
              <p className="muted">
                {result.checksConfigured
                  ? "No check ran on this result."
                  : "No checks are set, so nothing tested this result."}
              </p>
            )}
            {review?.verdict && (
              <Notice tone={review.verdict === "goal_satisfied" ? "success" : "warning"}>
                <strong>Independent review: {words(review.verdict)}.</strong> {review.summary}
              </Notice>
            )}
            {result.audit.map(({ action, reason, atUnixMs }) => (
              <Notice key={`${action} ${atUnixMs}`} tone="warning">
                <strong>{words(action)}.</strong> {reason}
              </Notice>
            ))}
            {result.branchNote && (
              <Notice tone="warning">
                <Prose>{result.branchNote}</Prose>
              </Notice>
            )}
            <Landing id={board.snapshot.issueId} shownCommit={result.headCommit} />
            {result.usage && (
              <p className="muted small">With its coordination and review: {usage(result.usage)}</p>
            )}
          </div>
        )}
      </Loaded>
    </section>
  );
}
