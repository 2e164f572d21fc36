import "./inbox.css";
import { Link, type LinkProps } from "@tanstack/react-router";
import {
  CircleAlert,
  ClipboardCheck,
  KeyRound,
  ListChecks,
  type LucideIcon,
  MessageCircleQuestion,
} from "lucide-react";
import type { InboxItem } from "~/api/inbox";
import { useWorkspace } from "~/api/workspaces";
import { pageOf } from "~/progress/api";
import { WaitBody } from "~/progress/Waits";
import { Ago } from "~/ui/Time";

const ICONS: Partial<Record<InboxItem["reason"], LucideIcon>> = {
  plan_review: ListChecks,
  result_review: ClipboardCheck,
  question: MessageCircleQuestion,
  permission: MessageCircleQuestion,
  reply: MessageCircleQuestion,
  login: KeyRound,
};

/** The page on which an item is dealt with. */
function placeOf(item: InboxItem): LinkProps {
  const { subject, issueId, taskId, soloTaskId, attemptId, sessionId } = item;
  if (attemptId) return pageOf({ kind: "attempt", id: attemptId });
  if (soloTaskId) return pageOf({ kind: "task", id: soloTaskId });
  if (issueId) return pageOf({ kind: "execution", id: issueId }, { taskId: taskId ?? undefined });
  return pageOf(subject, { sessionId });
}

/** One thing that waits for the user. */
export function Need({ item }: { item: InboxItem }) {
  const { reason, title, label, workspaceId, actions } = item;
  const workspace = useWorkspace(workspaceId);
  const Icon = ICONS[reason] ?? CircleAlert;
  const opening = actions.find(({ how, kind }) => how === "open" && kind !== "watch");
  const isPlan = reason === "plan_review";
  return (
    <div className="need" data-tone={isPlan ? "accent" : "warning"}>
      <span className="need-icon">
        <Icon />
      </span>
      <div className="stack tight grow">
        <p className="row">
          <span className="strong truncate">{title}</span>
          <span className="muted small fixed">{label}</span>
          <span className="muted small truncate fixed wide-only">{workspace?.name}</span>
          <span className="muted small fixed wide-only">
            <Ago unixMs={item.since} />
          </span>
        </p>
        <WaitBody wait={item} own={opening && [opening.kind]} />
      </div>
      <Link {...placeOf(item)} className={isPlan ? "button primary" : "button"}>
        {opening?.label ?? "Open"}
      </Link>
    </div>
  );
}
