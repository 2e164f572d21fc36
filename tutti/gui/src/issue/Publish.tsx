import { GitPullRequestDraft } from "lucide-react";
import { useState } from "react";
import { http, type Schemas } from "~/api/client";
import { shortCommit } from "~/format";
import { Button } from "~/ui/Button";
import { Confirm } from "~/ui/Dialog";
import { Field } from "~/ui/Field";
import { Anchor } from "~/ui/Markdown";
import { Prose } from "~/ui/Prose";
import { Failure, Notice } from "~/ui/States";
import { type Board, EXECUTION } from "./useIssue";

/** Pushes the result and opens a draft, and says how that went. */
export function Publish({ board }: { board: Board }) {
  const { publication, headCommit, resultBranch } = board.snapshot.execution;
  const [asking, setAsking] = useState(false);
  const isCurrent = publication?.status === "published" && publication.commit === headCommit;
  const earlier = publication?.destination;
  return (
    <>
      {publication && <Outcome publication={publication} />}
      {!isCurrent && (
        <div>
          <Button
            icon={GitPullRequestDraft}
            busy={publication?.status === "publishing"}
            onClick={() => setAsking(true)}
          >
            Publish as a draft
          </Button>
        </div>
      )}
      {asking && (
        <Confirm
          title="Publish the result?"
          action="Push and open a draft"
          onConfirm={({ remote = "", base = "", includeUnpushed }) =>
            http.POST(`${EXECUTION}/publish`, {
              params: { path: board.path },
              body: {
                remote: remote.trim(),
                base: base.trim(),
                includeUnpushed: !!includeUnpushed,
              },
            })
          }
          onClose={() => setAsking(false)}
        >
          <p>
            Tutti pushes <code>{resultBranch}</code>, and opens a draft that lists the checks, the
            tasks and the plan. Whoever can read the repository will see it.
          </p>
          <Field label="Remote">
            <input name="remote" required defaultValue={earlier?.remote ?? "origin"} />
          </Field>
          <Field label="Branch to merge into">
            <input name="base" defaultValue={earlier?.base} placeholder="Where the work began" />
          </Field>
          <label className="row">
            <input type="checkbox" name="includeUnpushed" />
            Include unpushed commits that the work stands on
          </label>
        </Confirm>
      )}
    </>
  );
}

function Outcome({ publication }: { publication: Schemas["Publication"] }) {
  const { status, request, error, retryAtUnixMs } = publication;
  if (status === "failed") return <Failure error={error} />;
  if (retryAtUnixMs) {
    return (
      <Notice tone="warning">
        <Prose>{error}</Prose> Tutti tries again at {new Date(retryAtUnixMs).toLocaleTimeString()}.
      </Notice>
    );
  }
  if (status !== "published" || !request) return null;
  return (
    <Notice tone="success" icon={GitPullRequestDraft}>
      Published at <code>{shortCommit(publication.commit)}</code>:{" "}
      <Anchor href={request.url}>{request.url}</Anchor>
    </Notice>
  );
}
