import { Bot, ShieldCheck } from "lucide-react";
import type { ReactNode } from "react";
import type { Schemas } from "~/api/client";
import { Diffstat } from "~/diff/Diffstat";
import { shortCommit, words } from "~/format";
import { Landing } from "~/landing/Landing";
import { Waits } from "~/progress/Waits";
import { withFileNames } from "~/transcript/Message";
import { Badge, StandingBadge } from "~/ui/Badge";
import { CopyButton } from "~/ui/Button";
import { Checks } from "~/ui/Checks";
import { Markdown } from "~/ui/Markdown";
import { Facts, Section } from "~/ui/Page";
import { Prose } from "~/ui/Prose";
import { Repairs } from "~/ui/Repairs";
import { Notice } from "~/ui/States";
import { Ago } from "~/ui/Time";
import type { Task } from "./api";

const CLAIMS = { pass: "Passed", fail: "Failed", not_run: "Not run", error: "Could not run" };

/** With `asks`, it also shows what the agent asks in the middle of a turn. */
export function ResultCard({ task, asks }: { task: Task; asks: boolean }) {
  const waits = task.progress.waits.filter(({ subject, on, reason }) =>
    // The rest of the card says what a finished turn needs, and the chat shows its own.
    subject.kind === "task"
      ? on !== "user" || (reason === "failure" && !task.close_error)
      : asks || on === "agent",
  );
  return (
    <div className="stack loose padded solo-card">
      <div className="stack">
        <p className="row wrap muted">
          <StandingBadge of={task.progress} />
          {task.outcome && <span>Outcome: {words(task.outcome).toLowerCase()}</span>}
          <span className="grow" />
          <Ago unixMs={task.updated_at_millis} />
        </p>
        <Waits waits={waits} own={["watch"]} />
        <Warnings task={task} />
        {task.ignored_work && <Notice tone="warning">{task.ignored_work.text}</Notice>}
        {task.delivery && task.state !== "abandoned" && (
          <Landing id={task.task_id} shownCommit={task.head_oid} />
        )}
      </div>
      {task.outcome ? (
        <Result task={task} />
      ) : (
        <Section title={task.turn_count > 1 ? "Your follow-up" : "Your request"}>
          <p className="prewrap soft solo-request" tabIndex={0}>
            {withFileNames(task.turns.at(-1)?.message ?? "")}
          </p>
        </Section>
      )}
      {task.repairs.length > 0 && (
        <Section title="Repairs">
          <Repairs repairs={task.repairs} />
        </Section>
      )}
      <Details task={task} />
    </div>
  );
}

function Warnings({ task }: { task: Task }) {
  const closeError = task.close_error && `It could not be closed. ${task.close_error}`;
  const discarded =
    task.state === "abandoned" &&
    !!task.changes?.files &&
    `To get its work back, run \`git branch NAME ${shortCommit(task.head_oid ?? "")}\`.`;
  return (
    [
      ["danger", task.contradiction],
      ["danger", task.error],
      ["danger", closeError],
      ["warning", task.note],
      ["warning", task.waiting],
      ["neutral", discarded],
    ] as const
  ).map(
    ([tone, text]) =>
      text && (
        <Notice key={text} tone={tone}>
          <Prose>{text}</Prose>
        </Notice>
      ),
  );
}

function Result({ task }: { task: Task }) {
  const { verified_checks: verified, reported_checks: claims = [] } = task;
  return (
    <>
      <Section
        title={task.outcome === "needs_input" ? "The agent's question" : "The agent's summary"}
      >
        {task.summary ? (
          <Markdown>{task.summary}</Markdown>
        ) : (
          <p className="nothing">Not reported</p>
        )}
      </Section>
      <Section
        title="Checks that Tutti ran"
        actions={
          verified.length > 0 && (
            <Badge icon={ShieldCheck}>On {shortCommit(task.head_oid ?? "")}</Badge>
          )
        }
      >
        {verified.length ? (
          <Checks
            checks={verified.map((check) => ({
              ...check,
              jobId: check.job_id,
              firstRun: check.first_run && { ...check.first_run, jobId: check.first_run.job_id },
              baseDetail: check.base_detail,
            }))}
          />
        ) : (
          <p className="nothing">
            {task.checks_configured ? (
              "None ran on this commit."
            ) : (
              <Prose>{"None are set, so nothing tested this. `tutti init` writes some."}</Prose>
            )}
          </p>
        )}
      </Section>
      {task.acceptance.length > 0 && (
        <Section title="What must hold">
          <Markdown>
            {task.acceptance.map((text, index) => `${index + 1}. ${text}`).join("\n")}
          </Markdown>
        </Section>
      )}
      <Section
        title="Checks that the agent claims"
        actions={claims.length > 0 && <Badge icon={Bot}>Not verified</Badge>}
      >
        {claims.length ? <Claims claims={claims} /> : <p className="nothing">Not reported</p>}
      </Section>
    </>
  );
}

/** Without the colours and marks of a check, which are kept for what Tutti saw itself. */
function Claims({ claims }: { claims: Schemas["TaskCheck"][] }) {
  return (
    <ul className="solo-claims divided">
      {[...claims.entries()].map(([index, { name, command, status, detail }]) => (
        <li key={index}>
          <p className="row">
            <span className="grow">{name}</span>
            <span className="soft fixed">“{CLAIMS[status]}”</span>
          </p>
          {command && <code className="muted">{command}</code>}
          {detail && <p className="muted small prewrap">{detail}</p>}
        </li>
      ))}
    </ul>
  );
}

function Details({ task }: { task: Task }) {
  const { changes, tokens, cost_usd: cost } = task;
  const changed: ReactNode = changes?.files ? (
    <Diffstat stat={{ ...changes, filesChanged: changes.files }} />
  ) : (
    changes && (
      <Badge tone="warning">{task.ignored_work ? "Only ignored files" : "Nothing changed"}</Badge>
    )
  );
  return (
    <Section title="Details">
      <Facts
        facts={{
          Agent: [task.agent, task.model].filter(Boolean).join(", "),
          Turns: task.turn_count,
          Changes: changed,
          Base: `${task.base_label}, ${shortCommit(task.base_oid)}`,
          Branch: task.state !== "abandoned" && (
            <Copyable text={task.branch} what="branch's name" />
          ),
          Worktree: task.worktree && <Copyable text={task.worktree} what="worktree's path" />,
          Usage:
            tokens !== null &&
            `${tokens.toLocaleString("en")} tokens${cost === null ? "" : ` · $${cost.toFixed(2)}`}`,
        }}
      />
    </Section>
  );
}

function Copyable({ text, what }: { text: string; what: string }) {
  return (
    <span className="row tight">
      <code className="truncate" title={text}>
        {text}
      </code>
      <CopyButton text={text} label={`Copy the ${what}`} />
    </span>
  );
}
