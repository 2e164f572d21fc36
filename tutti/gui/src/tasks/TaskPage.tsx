import "~/conversation/conversation.css";
import "./tasks.css";
import { Link, useNavigate, useParams, useSearch } from "@tanstack/react-router";
import { ClipboardCheck, FileDiff, MessageSquare } from "lucide-react";
import { useSession } from "~/api/sessions";
import { Chat } from "~/conversation/Chat";
import { DiffView } from "~/diff/DiffView";
import type { Review } from "~/diff/ReviewBar";
import { useLaterChanges } from "~/landing/api";
import { Located } from "~/shell/Located";
import { useSideBySide } from "~/shell/width";
import { Page } from "~/ui/Page";
import { Empty, Loaded } from "~/ui/States";
import { type Tab, Tabs } from "~/ui/Tabs";
import { atWork, awaitsUser, reply, type Task, useTask } from "./api";
import { Decisions } from "./Decisions";
import { Reply } from "./Reply";
import { ResultCard } from "./ResultCard";
import { evenIfStale, Stale } from "./Stale";
import type { View } from "./views";

const from = "/tasks/$id";
const TABS: Tab<View>[] = [
  { value: "result", label: "Result", icon: ClipboardCheck },
  { value: "changes", label: "Changes", icon: FileDiff },
  { value: "conversation", label: "Conversation", icon: MessageSquare },
];

export function TaskPage() {
  return (
    <Located kind="task" id={useParams({ from }).id}>
      {({ id, title }) => <Shown id={id} title={title} />}
    </Located>
  );
}

function Shown({ id, title }: { id: string; title: string }) {
  const query = useTask(id);
  const task = query.data;
  return (
    <Page
      title={title}
      parent={<Link to="/tasks">Tasks</Link>}
      status={<Stale query={query} />}
      actions={task && <Decisions task={task} />}
      layout="full"
    >
      <Loaded query={evenIfStale(query)}>{(task) => <Panes task={task} />}</Loaded>
    </Page>
  );
}

function Panes({ task }: { task: Task }) {
  const wide = useSideBySide();
  const navigate = useNavigate({ from });
  const asked = useSearch({ from }).view;
  const tabs = TABS.slice(wide ? 1 : 0);
  const beside = task.changes?.files && !atWork(task) ? "changes" : "conversation";
  const view = tabs.find(({ value }) => value === asked)?.value ?? (wide ? beside : "result");
  const switcher = (
    <div className="toolbar">
      <Tabs
        label="View"
        tabs={tabs}
        value={view}
        onChange={(view) => navigate({ search: { view } })}
      />
    </div>
  );
  return (
    <>
      {!wide && switcher}
      <div className="conversation">
        {(wide || view === "result") && (
          <div className="chat solo-result">
            <section className="scroll grow" aria-label="Result" tabIndex={0}>
              <ResultCard task={task} asks={!wide || view !== "conversation"} />
            </section>
            <Reply task={task} />
          </div>
        )}
        {view !== "result" && (
          <div className="work">
            {wide && switcher}
            {view === "changes" ? <Changes task={task} /> : <Conversation task={task} />}
          </div>
        )}
      </div>
    </>
  );
}

function Changes({ task }: { task: Task }) {
  const later = useLaterChanges(task.task_id);
  if (!task.head_oid || !task.changes?.files) {
    return (
      <Empty icon={FileDiff} title="No changes to show">
        {atWork(task) ? "They show when the agent's turn has ended." : "Nothing was changed."}
      </Empty>
    );
  }
  const review: Review = {
    key: task.task_id,
    subject: "your work",
    action: "Reply with comments",
    send: awaitsUser(task) || atWork(task) ? (text, id) => reply(task, { text, id }) : undefined,
  };
  return (
    <DiffView
      workspaceId={task.workspace_id}
      oldCommit={task.base_oid}
      newCommit={task.head_oid}
      {...(atWork(task) ? undefined : later)}
      review={review}
    />
  );
}

function Conversation({ task }: { task: Task }) {
  if (task.has_session) return <Session task={task} />;
  return (
    <Empty icon={MessageSquare} title="No conversation to show">
      {atWork(task) ? "It begins once the worktree is set up." : "It never began, or was deleted."}
    </Empty>
  );
}

function Session({ task }: { task: Task }) {
  return (
    <Loaded query={evenIfStale(useSession(task.workspace_id, task.session_id))}>
      {({ session }) => <Chat session={session} />}
    </Loaded>
  );
}
