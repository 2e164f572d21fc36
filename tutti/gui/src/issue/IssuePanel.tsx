import "./issue.css";
import { Link } from "@tanstack/react-router";
import { FileDiff, List, SquareKanban, Workflow } from "lucide-react";
import { useDetail } from "~/evidence/queries";
import { usage } from "~/format";
import { type Action, useProgress, type Wait } from "~/progress/api";
import { Waits } from "~/progress/Waits";
import { StandingBadge } from "~/ui/Badge";
import { Loaded } from "~/ui/States";
import type { Tab } from "~/ui/Tabs";
import { Elapsed } from "~/ui/Time";
import { Changes } from "./Changes";
import { Controls } from "./Controls";
import type { Focus, IssueViewName } from "./focus";
import { Progress } from "./Progress";
import { Result } from "./Result";
import { TaskSheet } from "./TaskSheet";
import { Tasks } from "./Tasks";
import { type Board, useIssue } from "./useIssue";

export const ISSUE_TABS: Tab<IssueViewName>[] = [
  { value: "board", label: "Board", icon: SquareKanban },
  { value: "list", label: "List", icon: List },
  { value: "graph", label: "Graph", icon: Workflow },
  { value: "changes", label: "Changes", icon: FileDiff },
];

const OWN: Action["kind"][] = ["resume", "add_task", "watch"];

const isNotOnItsCard = ({ idle, taskId }: Wait) => idle || !taskId;

interface Props {
  workspaceId: string;
  issueId: string;
  focus: Focus & { view: IssueViewName };
  onFocus: (focus: Focus) => void;
  /** Adds text to the draft of the source conversation, and shows it. */
  onDraft: (text: string) => void;
  /** In a conversation, whose title is not the Issue's. */
  embedded?: boolean;
}

/** An Issue, live. It fills its flex parent. */
export function IssuePanel({ workspaceId, issueId, focus, onFocus, onDraft, embedded }: Props) {
  const { view } = focus;
  return (
    <Loaded query={useIssue(workspaceId, issueId)}>
      {(board) => {
        const task = board.tasks.find(({ taskId }) => taskId === focus.task);
        if (view === "changes")
          return <Changes board={board} task={task} runId={focus.run} onFocus={onFocus} />;
        const select = (task: string) => onFocus({ view, task });
        return (
          <div className="issue">
            <div className="issue-main scroll" tabIndex={0}>
              <Summary board={board} embedded={embedded} />
              {board.finished && (
                <Result board={board} onDiff={() => onFocus({ view: "changes" })} />
              )}
              <Waits waits={board.snapshot.waitingFor.filter(isNotOnItsCard)} own={OWN} />
              <Tasks board={board} view={view} selected={task?.taskId} onSelect={select} />
            </div>
            {task && (
              <TaskSheet
                key={task.taskId}
                board={board}
                task={task}
                focus={focus}
                onFocus={onFocus}
                onDraft={onDraft}
              />
            )}
          </div>
        );
      }}
    </Loaded>
  );
}

function Summary({ board, embedded }: { board: Board; embedded?: boolean }) {
  const { issue } = board;
  const record = useDetail({ kind: "execution", id: issue.issueId }).data?.record;
  const progress = useProgress("execution", issue.issueId).data;
  const limit =
    issue.budget.mode === "fixed" && `of ${issue.budget.tokenLimit.toLocaleString("en")} allowed`;
  return (
    <header className="issue-summary row wrap">
      {embedded && (
        <h2>
          <Link to="/issues/$id" params={{ id: issue.issueId }}>
            {issue.title}
          </Link>
        </h2>
      )}
      <p className="row wrap muted grow">
        {progress && <StandingBadge of={progress} />}
        <Progress issue={issue} />
        {record?.startedAt && <Elapsed from={record.startedAt} to={record.endedAt} />}
        {issue.usage && (
          <span>
            {usage(issue.usage)} {limit}
          </span>
        )}
      </p>
      <Controls board={board} />
    </header>
  );
}
