import "./review.css";
import { useState } from "react";
import { api, type Schemas } from "~/api/client";
import { count } from "~/format";
import { TaskGraph } from "~/graph/TaskGraph";
import { useProgress } from "~/progress/api";
import { Waits } from "~/progress/Waits";
import { StandingBadge } from "~/ui/Badge";
import { Markdown } from "~/ui/Markdown";
import { Section } from "~/ui/Page";
import { Failure, Notice } from "~/ui/States";
import { Ago } from "~/ui/Time";
import { useOverrides } from "./assignments";
import { Decision } from "./Decision";
import { PlanTasks } from "./PlanTasks";
import { RevisionChanges } from "./RevisionChanges";
import { Terms, Warnings } from "./Terms";

type Plan = Schemas["WorkflowSnapshot"];

/** The current revision of a plan, with all that accepting it would set in motion. */
export function PlanReview({ plan, onAccepted }: { plan: Plan; onAccepted: () => void }) {
  const { workflow, revisions, checkpoints } = plan;
  const [revision, earlier] = [revisions.at(-1), revisions.at(-2)];
  const checkpoint = checkpoints.at(-1);
  const pending = workflow.status === "pending_review";
  const overrides = useOverrides(workflow.id, revision?.document?.tasks ?? []);
  const [selected, setSelected] = useState<string>();
  const progress = useProgress("plan", workflow.id).data;
  const preview = api.useQuery(
    "get",
    "/v1/workspaces/{workspaceID}/workflows/{workflowID}/preview",
    { params: { path: { workspaceID: workflow.workspaceId, workflowID: workflow.id } } },
    // The user may commit, or edit .tutti.yaml, and come back.
    {
      enabled: pending,
      meta: { refreshOn: ["workflow"] },
      refetchOnWindowFocus: "always",
      gcTime: 0,
    },
  );
  if (!revision || !checkpoint) return null;
  const { document } = revision;
  const footing = pending ? preview.data?.footing : undefined;

  return (
    <>
      <div className="scroll grow" tabIndex={0}>
        <article className="plan" aria-label="Plan">
          <header className="stack tight">
            <h2>{revision.title}</h2>
            <p className="row wrap muted">
              {progress && <StandingBadge of={progress} />}
              <span>
                Revision {revision.sequence} · {count(document?.tasks.length ?? 0, "task")} ·{" "}
                <Ago unixMs={revision.createdAtUnixMs} />
              </span>
            </p>
          </header>
          <div className="plan-notices">
            {revision.documentError && <Failure error={revision.documentError} />}
            {!pending && progress && <Waits waits={progress.waits} own={["watch"]} />}
            {checkpoint.status === "rejected" && (
              <Notice>
                Your feedback: <q className="prewrap">{checkpoint.decisionReason}</q>
              </Notice>
            )}
            {pending && preview.error && <Failure error={preview.error} retry={preview.refetch} />}
            {pending &&
              overrides.lapsed.map(({ taskId }) => (
                <Notice key={taskId} tone="warning">
                  You reassigned <code>{taskId}</code>, and this revision has no such task. Check
                  those that took its place.
                </Notice>
              ))}
            {footing && <Warnings footing={footing} />}
          </div>
          {document && (
            <>
              {earlier?.document && (
                <RevisionChanges
                  before={earlier.document}
                  after={document}
                  since={earlier.sequence}
                  feedback={
                    checkpoints.find(({ revisionId }) => revisionId === earlier.id)?.decisionReason
                  }
                />
              )}
              <Markdown>{document.markdownBody}</Markdown>
              <Section title="Tasks" count={document.tasks.length}>
                {document.tasks.length > 1 && (
                  <div className="card">
                    <TaskGraph tasks={document.tasks} selected={selected} onSelect={setSelected} />
                  </div>
                )}
                <PlanTasks
                  workspaceId={workflow.workspaceId}
                  tasks={
                    plan.actionableItems.length
                      ? plan.actionableItems.map(({ task }) => task)
                      : document.tasks
                  }
                  previews={pending ? preview.data?.tasks : undefined}
                  overrides={pending ? overrides : undefined}
                  selected={selected}
                />
              </Section>
              <Terms document={document} footing={footing} workspaceId={workflow.workspaceId} />
            </>
          )}
        </article>
      </div>
      {pending && (
        <Decision
          workflow={workflow}
          checkpointId={checkpoint.id}
          overrides={overrides}
          previewing={preview.isLoading}
          onAccepted={onAccepted}
        />
      )}
    </>
  );
}
