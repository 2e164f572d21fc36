import { MessageSquareText } from "lucide-react";
import { useState } from "react";
import { count } from "~/format";
import { Button } from "~/ui/Button";
import { Confirm } from "~/ui/Dialog";
import { Field } from "~/ui/Field";
import { asMessage, type Comments } from "./comments";

export interface Review {
  /** Unsent comments are kept in the browser under this name. */
  key: string;
  /** Completes "review comments on …" in the message. */
  subject: string;
  /** What sending does, such as "Send to the agent". */
  action: string;
  /** `id` stays the same when a failed send is tried again. */
  send: (message: string, id: string) => Promise<unknown>;
}

export function ReviewBar({ review, comments }: { review: Review; comments: Comments }) {
  const [sendId, setSendId] = useState("");
  const [discarding, setDiscarding] = useState(false);
  const written = comments.all.filter((comment) => comment.body.trim());
  return (
    <>
      {written.length > 0 && (
        <div className="action-bar">
          <MessageSquareText className="muted" />
          <span className="grow">{count(written.length, "comment")}</span>
          <Button variant="ghost" onClick={() => setDiscarding(true)}>
            Discard
          </Button>
          <Button variant="primary" onClick={() => setSendId(crypto.randomUUID())}>
            {review.action}
          </Button>
        </div>
      )}
      {sendId && (
        <Confirm
          title={review.action}
          action="Send"
          onConfirm={({ message = "" }) => review.send(message, sendId).then(comments.clear)}
          onClose={() => setSendId("")}
        >
          <Field label="Message">
            <textarea
              name="message"
              rows={12}
              required
              defaultValue={asMessage(review.subject, written)}
            />
          </Field>
        </Confirm>
      )}
      {discarding && (
        <Confirm
          title={`Discard ${count(written.length, "comment")}?`}
          action="Discard"
          danger
          onConfirm={async () => comments.clear()}
          onClose={() => setDiscarding(false)}
        >
          <p>Nothing has been sent.</p>
        </Confirm>
      )}
    </>
  );
}
