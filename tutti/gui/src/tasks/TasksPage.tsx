import "./tasks.css";
import { Link } from "@tanstack/react-router";
import { FolderGit2 } from "lucide-react";
import { api } from "~/api/client";
import { useWorkspace, useWorkspaces } from "~/api/workspaces";
import { Diffstat } from "~/diff/Diffstat";
import { words } from "~/format";
import { StandingBadge, Status } from "~/ui/Badge";
import { Button } from "~/ui/Button";
import { FlawBadge } from "~/ui/Checks";
import { Page, Section } from "~/ui/Page";
import { Empty, Loaded } from "~/ui/States";
import { Ago } from "~/ui/Time";
import { TASKS, type TaskRow } from "./api";
import { NewTask } from "./NewTask";
import { evenIfStale, Stale } from "./Stale";

export function TasksPage() {
  const query = api.useInfiniteQuery(
    "get",
    TASKS,
    { params: { query: { limit: 40 } } },
    {
      initialPageParam: "",
      getNextPageParam: (page) => page.next_cursor,
      meta: { refreshOn: ["task", "evidence"] },
    },
  );
  const tasks = query.data?.pages.flatMap((page) => page.tasks) ?? [];
  return (
    <Page title="Tasks" status={<Stale query={query} />}>
      <Loaded query={evenIfStale(useWorkspaces())}>
        {(workspaces) =>
          workspaces[0] ? <NewTask workspaces={workspaces} first={workspaces[0].id} /> : <Nowhere />
        }
      </Loaded>
      <Section title="All tasks">
        <Loaded query={evenIfStale(query)}>
          {() =>
            tasks.length ? (
              <ul className="card divided">
                {tasks.map((task) => (
                  <li key={task.task_id}>
                    <Row task={task} />
                  </li>
                ))}
              </ul>
            ) : (
              <p className="nothing">None yet. Each task comes here, with its result to review.</p>
            )
          }
        </Loaded>
        {query.hasNextPage && (
          <Button busy={query.isFetchingNextPage} onClick={() => query.fetchNextPage()}>
            Show older tasks
          </Button>
        )}
      </Section>
    </Page>
  );
}

function Nowhere() {
  const home = (
    <Link to="/" className="button primary">
      Add a workspace
    </Link>
  );
  return (
    <Empty icon={FolderGit2} title="Start with a workspace" action={home}>
      A task needs a Git repository to work on.
    </Empty>
  );
}

function Row({ task }: { task: TaskRow }) {
  const { changes, outcome, failing_checks: failing } = task;
  const unusual = outcome && outcome !== "done" && words(outcome);
  const about = [useWorkspace(task.workspace_id)?.name, task.agent, unusual];
  return (
    <Link to="/tasks/$id" params={{ id: task.task_id }} className="item solo-row">
      <div className="solo-row-text">
        <p className="strong truncate">{task.title}</p>
        <p className="row muted small">
          <span className="truncate">
            {about.filter(Boolean).join(" · ")} · <Ago unixMs={task.created_at_millis} />
          </span>
          {!!changes?.files && <Diffstat stat={changes} />}
        </p>
      </div>
      {outcome && task.contradiction && <Status status="fail" label="Claim contradicted" />}
      {outcome && !task.contradiction && task.checks_flaw && (
        <FlawBadge flaw={task.checks_flaw} checks={failing.length} />
      )}
      <StandingBadge of={task.progress} />
    </Link>
  );
}
