import { Link } from "@tanstack/react-router";
import { SquareKanban } from "lucide-react";
import { api, type Schemas } from "~/api/client";
import { useWorkspace } from "~/api/workspaces";
import { StandingBadge } from "~/ui/Badge";
import { Page } from "~/ui/Page";
import { Empty, Loaded } from "~/ui/States";
import { Ago } from "~/ui/Time";
import { VirtualList } from "~/ui/VirtualList";
import { NewIssue } from "./NewIssue";
import { Progress } from "./Progress";

export function IssuesPage() {
  const query = api.useInfiniteQuery(
    "get",
    "/v1/issues",
    { params: { query: { limit: 40 } } },
    {
      initialPageParam: "",
      getNextPageParam: (page) => page.nextCursor,
      meta: { refreshOn: ["issue", "evidence"] },
    },
  );
  const start = (
    <Link to="/" className="button primary">
      Describe a goal
    </Link>
  );
  return (
    <Page title="Issues" actions={<NewIssue />} layout="full">
      <Loaded query={query}>
        {({ pages }) =>
          pages[0]?.issues.length ? (
            <VirtualList
              label="Issues"
              items={pages.flatMap((page) => page.issues)}
              keyOf={(issue) => issue.issueId}
              rowHeight={45}
              onNearEnd={query.hasNextPage && !query.isFetching ? query.fetchNextPage : undefined}
            >
              {(issue) => <IssueRow issue={issue} />}
            </VirtualList>
          ) : (
            <Empty icon={SquareKanban} title="No Issues yet" action={start}>
              A plan that you accept becomes an Issue: its tasks, their Runs and one result branch.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

function IssueRow({ issue }: { issue: Schemas["ListedIssue"] }) {
  return (
    <Link to="/issues/$id" params={{ id: issue.issueId }} className="item issue-row">
      <span className="strong truncate">{issue.title}</span>
      <span className="muted truncate wide-only">{useWorkspace(issue.workspaceId)?.name}</span>
      <span>
        <StandingBadge of={issue.verdict} />
      </span>
      <Progress issue={issue} />
      <span className="muted">
        <Ago unixMs={issue.createdAtUnix * 1000} />
      </span>
    </Link>
  );
}
