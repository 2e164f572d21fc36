import { useIsMutating, useMutation } from "@tanstack/react-query";
import { useInbox } from "~/api/inbox";
import { useStoredInTab } from "~/store";
import { Button, CopyButton } from "~/ui/Button";
import { Notice } from "~/ui/States";
import { type Action, take, type Wait } from "./api";

const ANSWERING = ["answering"];
const NONE: Record<string, string> = {};

/** What the user has typed and not sent, by the wait that it is for. */
function useAnswers() {
  const [all, setAll] = useStoredInTab("answers", NONE);
  function set(id: string, text: string) {
    const { [id]: _, ...others } = all;
    setAll(text ? { ...others, [id]: text } : others);
  }
  return [all, set] as const;
}

/** The means to answer an agent, with the details of its question if it has any. */
export function Question({ wait, action }: { wait: Wait; action: Action }) {
  const { question } = wait;
  const [answers, setAnswer] = useAnswers();
  const typed = answers[wait.id] ?? "";
  const reply = useMutation({
    mutationKey: ANSWERING,
    mutationFn: (text: string) => take(wait, action, text),
    onSuccess: () => setAnswer(wait.id, ""),
  });
  const disabled = reply.isPending || reply.isSuccess;
  return (
    <div className="question">
      {question?.detail && (
        <pre className="output" tabIndex={0}>
          {question.detail}
        </pre>
      )}
      {question?.kind === "permission" ? (
        <div className="row">
          <Button variant="primary" disabled={disabled} onClick={() => reply.mutate("allow")}>
            Allow
          </Button>
          <Button disabled={disabled} onClick={() => reply.mutate("deny")}>
            Deny
          </Button>
        </div>
      ) : (
        <form
          className="row wrap"
          onSubmit={(event) => {
            event.preventDefault();
            reply.mutate(typed);
          }}
        >
          {[...new Set(question?.options)].map((option) => (
            <Button
              key={option}
              className="option"
              disabled={disabled}
              onClick={() => reply.mutate(option)}
            >
              {option}
            </Button>
          ))}
          <input
            aria-label={action.asks}
            placeholder={action.asks}
            value={typed}
            onChange={(event) => setAnswer(wait.id, event.target.value)}
          />
          <Button type="submit" variant="primary" disabled={disabled || !typed.trim()}>
            {action.label}
          </Button>
        </form>
      )}
    </div>
  );
}

/** What was typed for a question that has been answered elsewhere. */
export function UnsentAnswers() {
  const [answers, setAnswer] = useAnswers();
  const open = useInbox().data?.map(({ id }) => id);
  if (useIsMutating({ mutationKey: ANSWERING }) || !open) return null;
  return Object.entries(answers)
    .filter(([id]) => !open.includes(id))
    .map(([id, text]) => (
      <div key={id} className="unsent">
        <Notice
          tone="warning"
          action={
            <>
              <CopyButton text={text} />
              <Button onClick={() => setAnswer(id, "")}>Discard</Button>
            </>
          }
        >
          That question is no longer open, so this was not sent: <q className="prewrap">{text}</q>
        </Notice>
      </div>
    ));
}
