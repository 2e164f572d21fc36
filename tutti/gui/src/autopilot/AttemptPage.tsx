import "./autopilot.css";
import { getRouteApi, Link } from "@tanstack/react-router";
import { Diffstat } from "~/diff/Diffstat";
import { classes, shortCommit } from "~/format";
import { Landing } from "~/landing/Landing";
import { useProgress } from "~/progress/api";
import { Waits } from "~/progress/Waits";
import { StandingBadge } from "~/ui/Badge";
import { Anchor, Markdown } from "~/ui/Markdown";
import { Facts, Page, Section } from "~/ui/Page";
import { Prose } from "~/ui/Prose";
import { Loaded, Notice } from "~/ui/States";
import { Elapsed } from "~/ui/Time";
import { AttemptControls, TicketText } from "./AttemptControls";
import { type Attempt, useAttempt } from "./queries";
import { Steps } from "./Steps";

const route = getRouteApi("/autopilot/$id");

const titleOf = ({ ticket, number }: Attempt) =>
  `#${ticket.number} ${ticket.title}${number > 1 ? ` (attempt ${number})` : ""}`;

export function AttemptPage() {
  const query = useAttempt(route.useParams().id);
  const attempt = query.data;
  return (
    <Page
      title={attempt ? titleOf(attempt) : "Attempt"}
      parent={
        <Link to="/autopilot" search={{ project: attempt?.projectId }}>
          {attempt?.projectId ?? "Autopilot"}
        </Link>
      }
      status={attempt && <AttemptStatus attempt={attempt} />}
      actions={attempt && <AttemptControls attempt={attempt} />}
    >
      <Loaded query={query}>
        {(attempt) => (
          <>
            <Notices attempt={attempt} />
            <Overview attempt={attempt} />
            {attempt.commit && <Landing id={attempt.id} shownCommit={attempt.commit} />}
            <Review attempt={attempt} />
            {attempt.steps.length > 0 && <Steps attempt={attempt} />}
            <Section title="Ticket">
              <TicketText ticket={attempt.ticket} />
            </Section>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function AttemptStatus({ attempt: { id, status } }: { attempt: Attempt }) {
  const progress = useProgress("attempt", id).data;
  // On a phone, the two buttons of an approval leave no room, and a notice says the same.
  return (
    <span className={classes("row fixed", status === "awaiting_approval" && "wide-only")}>
      {progress && <StandingBadge of={progress} />}
    </span>
  );
}

function Notices({ attempt }: { attempt: Attempt }) {
  const { reason, commentError } = attempt;
  const progress = useProgress("attempt", attempt.id).data;
  if (!progress) return null;
  return (
    <>
      {!progress.terminal && <Waits waits={progress.waits} />}
      {reason && reason !== attempt.request?.url && (
        <Notice tone={progress.tone === "error" ? "danger" : "neutral"}>
          <Prose>{reason}</Prose>
        </Notice>
      )}
      {commentError && (
        <Notice tone="warning">
          <Prose>{commentError}</Prose>
        </Notice>
      )}
    </>
  );
}

function Overview({ attempt }: { attempt: Attempt }) {
  const { ticket, request, snapshot, retryOf, startedAtUnixMs } = attempt;
  return (
    <Facts
      facts={{
        Ticket: <Anchor href={ticket.url}>{ticket.url}</Anchor>,
        Draft: request && <Anchor href={request.url}>{request.url}</Anchor>,
        Branch: attempt.branch && <code>{attempt.branch}</code>,
        Commit: attempt.commit && <code>{shortCommit(attempt.commit)}</code>,
        Change: !!snapshot?.diffstat.filesChanged && <Diffstat stat={snapshot.diffstat} />,
        Time: startedAtUnixMs && <Elapsed from={startedAtUnixMs} to={attempt.endedAtUnixMs} />,
        "Retry of": retryOf && (
          <Link to="/autopilot/$id" params={{ id: retryOf }} className="link">
            Attempt {attempt.number - 1}
          </Link>
        ),
      }}
    />
  );
}

function Review({ attempt: { review, reviewUrl } }: { attempt: Attempt }) {
  if (!review) return null;
  const place = reviewUrl ? <Anchor href={reviewUrl}>On the forge</Anchor> : "Not published";
  return (
    <Section title={`Review of ${shortCommit(review.head)}`} actions={place}>
      <div className="card divided">
        <div className="padded">
          <Markdown>{review.summary}</Markdown>
        </div>
        {[...review.findings.entries()].map(([index, { path, line, body, blocking }]) => (
          <div key={index} className="stack tight padded">
            {blocking && <strong>Blocking</strong>}
            {path && <code className="muted">{line ? `${path}:${line}` : path}</code>}
            <Markdown>{body}</Markdown>
          </div>
        ))}
      </div>
    </Section>
  );
}
