import "./diff.css";
import { Plus, Trash2 } from "lucide-react";
import { Fragment, type KeyboardEvent, useMemo, useState } from "react";
import { count } from "~/format";
import { Button, IconButton } from "~/ui/Button";
import { Highlighted } from "~/ui/highlight";
import { type Comments, numberOf } from "./comments";
import { type Line, linesOf } from "./lines";

const LINES_AT_A_TIME = 300;
const LONGEST_LINE = 2000;
const SIGNS: Partial<Record<Line["kind"], string>> = { added: "+", removed: "−" };

interface Props {
  /** A unified diff. */
  text: string;
  truncated?: boolean;
  /** Its extension picks the syntax colours. */
  path?: string;
  comments?: Comments;
}

export function Patch({ text, truncated, path = "", comments }: Props) {
  const lines = useMemo(() => linesOf(text), [text]);
  const [shown, setShown] = useState(LINES_AT_A_TIME);
  const [opened, setOpened] = useState<Line>();
  const language = path.split(/[./]/).at(-1) ?? "";
  const first = lines.find(numberOf);
  if (!lines.length && !truncated) return <p className="patch-note">No lines changed.</p>;
  return (
    <div className="patch">
      {[...lines.slice(0, shown).entries()].map(([index, line]) => {
        if (!numberOf(line))
          return (
            <p key={index} className={`patch-${line.kind}`}>
              {line.text}
            </p>
          );
        const comment = comments?.on(path, line);
        return (
          <Fragment key={index}>
            <div className="patch-line" data-kind={line.kind}>
              <span className="number wide-only">{line.old}</span>
              <span className="number">
                {line.new ?? <span className="narrow-only">{line.old}</span>}
              </span>
              <span className="sign">{SIGNS[line.kind]}</span>
              <code>
                <Highlighted code={line.text.slice(0, LONGEST_LINE)} language={language} />
                {line.text.length > LONGEST_LINE && "…"}
              </code>
              {comments && (
                <button
                  type="button"
                  className="add-comment"
                  aria-label={`Comment on ${line.new ? "line" : "removed line"} ${numberOf(line)}`}
                  tabIndex={line === first ? 0 : -1}
                  onKeyDown={stepThroughLines}
                  onClick={() => {
                    setOpened(line);
                    comments.write(path, line, comment?.body ?? "");
                  }}
                >
                  <Plus />
                </button>
              )}
            </div>
            {comments && comment && (
              <div className="line-comment">
                <textarea
                  aria-label={`Your comment on ${path}:${numberOf(line)}`}
                  placeholder="What should change here?"
                  rows={2}
                  // biome-ignore lint/a11y/noAutofocus: the reader has just asked for this field
                  autoFocus={line === opened}
                  onFocus={() => setOpened(undefined)}
                  value={comment.body}
                  onChange={(event) => comments.write(path, line, event.target.value)}
                />
                <IconButton
                  icon={Trash2}
                  label="Remove the comment"
                  onClick={() => comments.write(path, line, null)}
                />
              </div>
            )}
          </Fragment>
        );
      })}
      {(lines.length > shown || truncated) && (
        <p className="patch-note">
          {lines.length > shown && (
            <Button onClick={() => setShown(shown + LINES_AT_A_TIME)}>
              Show more of {count(lines.length - shown, "line")}
            </Button>
          )}
          {truncated && "This patch is cut at 1 MiB. Git has the rest."}
        </p>
      )}
    </div>
  );
}

/** A patch is one stop for the Tab key. The arrow keys move between its lines. */
function stepThroughLines(event: KeyboardEvent<HTMLElement>) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const patch = event.currentTarget.closest(".patch");
  if (!step || !patch) return;
  const buttons = [...patch.querySelectorAll<HTMLElement>(".add-comment")];
  buttons[buttons.indexOf(event.currentTarget) + step]?.focus();
  event.preventDefault();
}
