import { Link, useNavigate, useParams, useSearch } from "@tanstack/react-router";
import { History, MessageSquare } from "lucide-react";
import type { Schemas } from "~/api/client";
import { appendToDraft, focusComposer } from "~/composer/draft";
import { Located } from "~/shell/Located";
import { oneOf } from "~/shell/search";
import { Page } from "~/ui/Page";
import { Tabs } from "~/ui/Tabs";
import { type Focus, ISSUE_VIEWS } from "./focus";
import { ISSUE_TABS, IssuePanel } from "./IssuePanel";
import { useIssue } from "./useIssue";

const from = "/issues/$id";

export function IssuePage() {
  return (
    <Located kind="issue" id={useParams({ from }).id}>
      {(match) => <Issue {...match} />}
    </Located>
  );
}

function Issue({ workspaceId, id, title }: Schemas["Match"]) {
  const focus = useSearch({ from });
  const navigate = useNavigate({ from });
  const onFocus = (search: Focus) => navigate({ search });
  const view = oneOf(ISSUE_VIEWS, focus.view) ?? "board";
  const issue = useIssue(workspaceId, id).data?.issue;
  const source = issue?.sourceSessionId;

  async function draft(text: string) {
    if (!source) return;
    appendToDraft(source, text);
    await navigate({ to: "/conversations/$id", params: { id: source }, search: { view: "chat" } });
    requestAnimationFrame(focusComposer);
  }

  const actions = source && (
    <Link
      to="/conversations/$id"
      params={{ id: source }}
      className="button ghost"
      aria-label="Conversation"
    >
      <MessageSquare />
      <span className="wide-only">Conversation</span>
    </Link>
  );
  return (
    <Page
      title={issue?.title ?? title}
      parent={<Link to="/issues">Issues</Link>}
      actions={
        <>
          {actions}
          <Link
            to="/history"
            search={{ kind: "execution", id }}
            className="button ghost"
            aria-label="Evidence"
          >
            <History />
            <span className="wide-only">Evidence</span>
          </Link>
        </>
      }
      layout="full"
    >
      <div className="toolbar">
        <Tabs label="View" tabs={ISSUE_TABS} value={view} onChange={(view) => onFocus({ view })} />
      </div>
      <IssuePanel
        workspaceId={workspaceId}
        issueId={id}
        focus={{ ...focus, view }}
        onFocus={onFocus}
        onDraft={draft}
      />
    </Page>
  );
}
