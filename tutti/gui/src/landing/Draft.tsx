import { GitPullRequestDraft } from "lucide-react";
import { http } from "~/api/client";
import { shortCommit } from "~/format";
import { Confirm } from "~/ui/Dialog";
import { Field } from "~/ui/Field";
import { Anchor } from "~/ui/Markdown";
import { Notice } from "~/ui/States";
import { pathOf, RESULT, type Result } from "./api";

const CI: Record<string, string> = { passed: "CI passed.", running: "CI is running." };

export function PublishDialog({ result, onClose }: { result: Result; onClose: () => void }) {
  const earlier = result.publication?.destination;
  return (
    <Confirm
      title="Publish the result?"
      action={result.publication?.request ? "Push to the draft" : "Push and open a draft"}
      onConfirm={({ remote = "", base = "", includeUnpushed, fix }) =>
        http.POST(`${RESULT}/publish`, {
          ...pathOf(result),
          body: {
            remote: remote.trim(),
            base: base.trim(),
            includeUnpushed: !!includeUnpushed,
            fix: !!fix,
          },
        })
      }
      onClose={onClose}
    >
      <p>
        Tutti pushes <code>{result.branch}</code> to its one draft, which gives the goal, the checks
        and what was done. Whoever can read the repository will see it.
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
      <label className="row">
        <input type="checkbox" name="fix" />
        Fix red CI and review comments without asking
      </label>
    </Confirm>
  );
}

/** The draft as the forge last showed it, with the comments that wait for an answer. */
export function Draft({ result: { publication, draft, threads } }: { result: Result }) {
  if (!publication) return null;
  const { request } = publication;
  return (
    <>
      {request && (
        <Notice icon={GitPullRequestDraft}>
          Published at <code>{shortCommit(request.head)}</code>:{" "}
          <Anchor href={request.url}>{request.url}</Anchor>{" "}
          {request.state === "open" ? CI[draft?.ci.status ?? ""] : `It was ${request.state}.`}
        </Notice>
      )}
      {threads.length > 0 && (
        <ul className="card divided" aria-label="Review comments">
          {threads.map(({ id, path, line, remarks }) => (
            <li key={id} className="stack tight padded">
              <code className="muted">
                {[path, line].filter(Boolean).join(":") || "The whole change"}
              </code>
              {remarks.map((remark) => (
                <p key={remark.id} className="prewrap">
                  <strong>{remark.author}</strong> {remark.body}
                </p>
              ))}
            </li>
          ))}
        </ul>
      )}
    </>
  );
}
