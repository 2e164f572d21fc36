import "./progress.css";
import { Hourglass, LoaderCircle } from "lucide-react";
import { Prose } from "~/ui/Prose";
import { Notice } from "~/ui/States";
import { Elapsed, Quiet, Until } from "~/ui/Time";
import { ActionButton } from "./ActionButton";
import type { Action, Wait } from "./api";
import { Question } from "./Question";

/** The kinds of action for which a page has its own control, such as a composer to reply in. */
type Own = { own?: Action["kind"][] };

/** All that a piece of work waits for. That which only the user can move on stands out. */
export function Waits({ waits, own }: { waits: Wait[] } & Own) {
  const others = waits.filter(({ on }) => on !== "user");
  return (
    <>
      {waits
        .filter(({ on }) => on === "user")
        .map((wait) => (
          <Notice key={wait.id} tone="warning">
            <div className="stack tight wait">
              <p className="row wrap">
                <strong>{wait.label}</strong>
                {wait.taskId && <code>{wait.taskId}</code>}
                <Times wait={wait} />
              </p>
              <WaitBody wait={wait} own={own} />
            </div>
          </Notice>
        ))}
      {others.length > 0 && (
        <ul className="waits" aria-label="Waiting for">
          {others.map((wait) => (
            <li key={wait.id} className="row wrap wait">
              {wait.idle ? <Hourglass /> : <LoaderCircle className="spin" />}
              <strong>{wait.label}</strong>
              <Prose>{wait.text}</Prose>
              <Times wait={wait} />
              <Actions wait={wait} own={own} />
            </li>
          ))}
        </ul>
      )}
    </>
  );
}

export function WaitBody({ wait, own }: { wait: Wait } & Own) {
  const typed = wait.actions.find(isTyped);
  return (
    <>
      <p className="soft">{wait.question ? wait.text : <Prose>{wait.text}</Prose>}</p>
      {typed && !own?.includes(typed.kind) && <Question wait={wait} action={typed} />}
      <Actions wait={wait} own={own} />
    </>
  );
}

export function Times({ wait }: { wait: Wait }) {
  return (
    <span className="row muted small fixed">
      <Elapsed from={wait.since} />
      {wait.until && <Until unixMs={wait.until} />}
      {wait.lastActivity && <Quiet since={wait.lastActivity} />}
    </span>
  );
}

const isTyped = ({ asks, risk }: Action) => !!asks && !risk;

function Actions({ wait, own }: { wait: Wait } & Own) {
  const shown = wait.actions.filter((each) => !isTyped(each) && !own?.includes(each.kind));
  return (
    shown.length > 0 && (
      <div className="row wrap">
        {shown.map((action) => (
          <ActionButton key={action.kind} offerer={wait} action={action} />
        ))}
      </div>
    )
  );
}
