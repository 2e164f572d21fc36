import { useNavigate } from "@tanstack/react-router";
import { Check, CircleStop, RotateCcw } from "lucide-react";
import { useState } from "react";
import { body, http } from "~/api/client";
import { Button } from "~/ui/Button";
import { Confirm } from "~/ui/Dialog";
import { ATTEMPT, type Attempt } from "./queries";

type Ticket = Attempt["ticket"];

const OPEN = ["awaiting_approval", "queued", "running"];
const RETRYABLE = ["failed", "blocked", "canceled", "no_change"];

/** As agents get it. Rendered Markdown could hide a part from the person who approves it. */
export const TicketText = ({ ticket }: { ticket: Ticket }) => (
  <pre className="output" tabIndex={0}>
    {`${ticket.title}\n\n${ticket.body}`.trim()}
  </pre>
);

export function AttemptControls({ attempt }: { attempt: Attempt }) {
  const navigate = useNavigate();
  const params = { path: { attemptID: attempt.id } };
  // The text as it was when the dialog opened: the daemon refuses if it has changed since.
  const [seen, setSeen] = useState<Ticket | null>(null);
  const [stopping, setStopping] = useState(false);
  const [requestId, setRequestId] = useState("");
  async function retry() {
    const { id } = await body(http.POST(`${ATTEMPT}/retry`, { params, body: { requestId } }));
    await navigate({ to: "/autopilot/$id", params: { id } });
  }
  return (
    <>
      {attempt.status === "awaiting_approval" && (
        <Button variant="primary" icon={Check} onClick={() => setSeen(attempt.ticket)}>
          Approve
        </Button>
      )}
      {OPEN.includes(attempt.status) && (
        <Button icon={CircleStop} onClick={() => setStopping(true)}>
          Stop
        </Button>
      )}
      {RETRYABLE.includes(attempt.status) && (
        <Button icon={RotateCcw} onClick={() => setRequestId(crypto.randomUUID())}>
          Retry
        </Button>
      )}
      {seen && (
        <Confirm
          title="Let agents work on this ticket?"
          action="Approve this text"
          onConfirm={() => http.POST(`${ATTEMPT}/approve`, { params, body: { seen } })}
          onClose={() => setSeen(null)}
        >
          <TicketText ticket={seen} />
          <p>Agents get exactly this. Later edits to the ticket do not reach them.</p>
        </Confirm>
      )}
      {stopping && (
        <Confirm
          title="Stop this attempt?"
          action="Stop it"
          danger
          onConfirm={() => http.POST(`${ATTEMPT}/stop`, { params })}
          onClose={() => setStopping(false)}
        >
          <p>Its agent and its commands end. Its files are kept, and anything pushed stays.</p>
        </Confirm>
      )}
      {requestId && (
        <Confirm
          title="Try this ticket again?"
          action="Start a new attempt"
          onConfirm={retry}
          onClose={() => setRequestId("")}
        >
          <p>It starts afresh on a new branch, and is told why this attempt ended.</p>
        </Confirm>
      )}
    </>
  );
}
