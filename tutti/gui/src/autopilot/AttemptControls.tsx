import { useNavigate } from "@tanstack/react-router";
import { Check } from "lucide-react";
import { useState } from "react";
import { http } from "~/api/client";
import { ActionButton } from "~/progress/ActionButton";
import { type Progress, pageOf, useProgress } from "~/progress/api";
import { Button } from "~/ui/Button";
import { Confirm } from "~/ui/Dialog";
import { ATTEMPT, type Attempt } from "./queries";

type Ticket = Attempt["ticket"];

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
  const progress = useProgress("attempt", attempt.id).data;
  function follow({ actions }: Progress) {
    const next = actions.find(({ kind }) => kind === "open_attempt");
    if (next) navigate(pageOf(next.subject));
  }
  return (
    <>
      {attempt.status === "awaiting_approval" && (
        <Button variant="primary" icon={Check} onClick={() => setSeen(attempt.ticket)}>
          Approve
        </Button>
      )}
      {progress?.actions.map((action) => (
        <ActionButton key={action.kind} offerer={progress} action={action} onDone={follow} />
      ))}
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
    </>
  );
}
