import "./graph.css";
import { Workflow } from "lucide-react";
import { type ReactNode, useCallback, useMemo, useState } from "react";
import { lookOf, type Standing, StandingIcon } from "~/ui/Badge";
import { Empty } from "~/ui/States";
import { fittingLayout } from "./layout";

export interface GraphTask {
  id: string;
  title: string;
  dependsOn: string[];
  /** Absent in a plan that has not started. */
  standing?: Standing;
  note?: ReactNode;
}

interface Props {
  tasks: GraphTask[];
  selected?: string;
  onSelect: (id: string) => void;
}

/** Past this a drawing takes seconds to lay out, and says less than the list. */
export const MOST_DRAWN = 200;
/** A window that is being resized causes a new layout only once in this many pixels. */
const STEP = 20;

export function TaskGraph({ tasks, selected, onSelect }: Props) {
  const [room, setRoom] = useState(0);
  const measure = useCallback((element: HTMLElement) => {
    const observer = new ResizeObserver(() =>
      setRoom(element.clientWidth - (element.clientWidth % STEP)),
    );
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  const shape = JSON.stringify(tasks.map(({ id, dependsOn }) => [id, dependsOn]));
  const drawable = tasks.length <= MOST_DRAWN;
  const layout = useMemo(
    () => drawable && fittingLayout(JSON.parse(shape), room),
    [shape, room, drawable],
  );
  if (!layout) {
    return (
      <Empty icon={Workflow} title="Too many tasks to draw">
        The graph shows up to {MOST_DRAWN} tasks. The list has them all.
      </Empty>
    );
  }
  const { width, height, nodes, edges } = layout;
  return (
    <figure ref={measure} className="graph" aria-label="Task graph">
      <div style={{ width, height, visibility: room ? undefined : "hidden" }}>
        <svg width={width} height={height} aria-hidden="true">
          {edges.map(({ from, to, path }) => (
            <path
              key={`${from} ${to}`}
              d={path}
              data-near={[from, to].some((at) => tasks[at]?.id === selected)}
            />
          ))}
        </svg>
        {tasks.map((task, index) => (
          <button
            key={task.id}
            type="button"
            className="node"
            style={nodes[index]}
            data-tone={task.standing ? lookOf(task.standing).tone : "neutral"}
            aria-pressed={task.id === selected}
            title={task.title}
            onClick={() => onSelect(task.id)}
          >
            <span className="row">
              {task.standing && <StandingIcon of={task.standing} />}
              <span className="node-title strong">{task.title}</span>
            </span>
            <span className="muted small truncate">{task.note ?? task.id}</span>
            {task.dependsOn.length > 0 && (
              <span className="unseen">after {task.dependsOn.join(", ")}</span>
            )}
          </button>
        ))}
      </div>
    </figure>
  );
}
