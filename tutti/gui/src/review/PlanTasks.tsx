import { Undo2 } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import type { Schemas } from "~/api/client";
import { count } from "~/format";
import { Badge } from "~/ui/Badge";
import { Button } from "~/ui/Button";
import { Markdown } from "~/ui/Markdown";
import { AssignmentEditor } from "./AssignmentEditor";
import { assignmentOf, type Overrides } from "./assignments";

const AT_A_TIME = 40;

interface Common {
  workspaceId: string;
  /** Absent once the plan is decided. */
  overrides?: Overrides;
}

interface Props extends Common {
  tasks: Schemas["PlanTask"][];
  /** The same tasks, with what the daemon would fill in. */
  previews?: Schemas["PreviewTask"][];
  selected?: string;
}

export function PlanTasks({ tasks, previews, selected, ...common }: Props) {
  const [asked, setAsked] = useState(AT_A_TIME);
  const shown = Math.max(asked, tasks.findIndex(({ id }) => id === selected) + 1);
  return (
    <ol className="card divided">
      {tasks.slice(0, shown).map((task) => (
        <PlanTask
          key={task.id}
          task={task}
          preview={previews?.find(({ taskId }) => taskId === task.id)}
          selected={task.id === selected}
          {...common}
        />
      ))}
      {tasks.length > shown && (
        <li className="item">
          <Button onClick={() => setAsked(shown + AT_A_TIME)}>
            Show more of {count(tasks.length - shown, "task")}
          </Button>
        </li>
      )}
    </ol>
  );
}

interface TaskProps extends Common {
  task: Schemas["PlanTask"];
  preview?: Schemas["PreviewTask"];
  selected: boolean;
}

function PlanTask({ workspaceId, task, preview, overrides, selected }: TaskProps) {
  const row = useRef<HTMLLIElement>(null);
  useEffect(() => {
    if (selected) row.current?.focus();
  }, [selected]);
  const proposed = assignmentOf(preview ?? task);
  const override = overrides?.of(task.id);
  return (
    <li
      ref={row}
      className="plan-task"
      tabIndex={-1}
      aria-label={task.title}
      data-selected={selected}
    >
      <div className="row wrap">
        <h3>{task.title}</h3>
        <code className="muted grow">{task.id}</code>
        {preview?.runsInPlace && (
          <Badge
            tone="warning"
            title="It edits that folder directly. Tutti neither commits nor merges its work."
          >
            Runs in place
          </Badge>
        )}
        {task.autoAccept && (
          <Badge title="This has no effect on a plan, whose agent judges every task.">
            Auto-accept
          </Badge>
        )}
      </div>
      <p className="muted small">
        {[
          task.dependsOn.length ? `After ${task.dependsOn.join(", ")}` : "Can start at once",
          task.parallelizable && "side by side with others",
          `${task.priority} priority`,
          task.executionDirectory && `in ${task.executionDirectory}`,
        ]
          .filter(Boolean)
          .join(" · ")}
      </p>
      {task.content && <Markdown>{task.content}</Markdown>}
      <div className="row wrap">
        <AssignmentEditor
          workspaceId={workspaceId}
          assignment={override ?? proposed}
          onChange={overrides && ((wanted) => overrides.set(task.id, wanted, proposed))}
        />
        {override && (
          <Button
            variant="ghost"
            icon={Undo2}
            onClick={() => overrides?.set(task.id, proposed, proposed)}
          >
            Undo your change
          </Button>
        )}
      </div>
    </li>
  );
}
