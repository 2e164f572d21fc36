import "~/home/home.css";
import { useQuery } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { CircleCheck, GitCommitHorizontal } from "lucide-react";
import { body, http, type Schemas } from "~/api/client";
import { Composer } from "~/composer/Composer";
import { attachmentIds, type Draft } from "~/composer/draft";
import { useAgentChoice } from "~/composer/useAgentChoice";
import { WorkspaceSelect } from "~/composer/WorkspaceSelect";
import { UntrackedFiles } from "~/review/Terms";
import { useStored, useStoredInTab } from "~/store";
import { Select } from "~/ui/Field";
import { TASKS } from "./api";

const STARTS = [
  { value: "head", label: "From HEAD" },
  { value: "wip", label: "With uncommitted files" },
  { value: "ref", label: "From a branch or commit" },
];

const CLOSINGS = [
  { value: "never", label: "Wait for my review" },
  { value: "done", label: "Close when done" },
];

const BLANK = { start: "head", ref: "", closing: "never" };

async function untrackedFiles(workspaceID: string, cursor = ""): Promise<string[]> {
  const { files, nextCursor } = await body(
    http.GET("/v1/workspaces/{workspaceID}/changes/untracked", {
      params: { path: { workspaceID }, query: { cursor, limit: 500 } },
    }),
  );
  return nextCursor ? [...files, ...(await untrackedFiles(workspaceID, nextCursor))] : files;
}

export function NewTask(props: { workspaces: Schemas["Workspace"][]; first: string }) {
  const [last, setLast] = useStored("workspace", "");
  const workspaceId = props.workspaces.some(({ id }) => id === last) ? last : props.first;
  const { agentId, settings, ...agent } = useAgentChoice("task", workspaceId);
  const [form, setForm] = useStoredInTab(`new-task:${workspaceId}`, BLANK);
  const { start, ref, closing } = form;
  const navigate = useNavigate();
  const untracked = useQuery({
    queryKey: ["untracked", workspaceId],
    queryFn: () => untrackedFiles(workspaceId),
    enabled: start === "wip",
    staleTime: 0,
    refetchOnWindowFocus: true,
    meta: { refreshOn: [] },
  });
  const unready = start === "wip" ? untracked.isPending : start === "ref" && !ref.trim();

  async function submit({ id, text, ticket, ...draft }: Draft) {
    const task = await body(
      http.POST(TASKS, {
        body: {
          workspace_id: workspaceId,
          request_id: id,
          prompt: text.trim() ? text : undefined,
          attachment_ids: attachmentIds(draft),
          ticket: ticket?.trim(),
          agent: agentId,
          model: settings.model,
          effort: settings.reasoningEffort,
          permission_mode: settings.permissionModeId,
          base: start === "ref" ? ref.trim() : "",
          wip: start === "wip",
          close_policy: closing === "done" ? "done" : "never",
        },
      }),
    );
    setForm(BLANK);
    await navigate({ to: "/tasks/$id", params: { id: task.task_id } });
  }

  return (
    <section className="start" aria-label="New task">
      <div className="row wrap">
        <h2 className="grow">Give one agent a task</h2>
        <div className="row tight">
          <WorkspaceSelect workspaces={props.workspaces} value={workspaceId} onChange={setLast} />
        </div>
      </div>
      <Composer
        name="new-task"
        placeholder="Describe the task"
        disabled={agent.nobody || unready}
        send={submit}
        takesTicket
      >
        {agent.selects}
        <Select
          quiet
          label="Start"
          icon={GitCommitHorizontal}
          value={start}
          options={STARTS}
          onChange={(start) => setForm({ ...form, start })}
        />
        {start === "ref" && (
          <input
            aria-label="Branch or commit"
            placeholder="origin/main"
            size={14}
            spellCheck={false}
            value={ref}
            onChange={(event) => setForm({ ...form, ref: event.target.value })}
          />
        )}
        <Select
          quiet
          label="When it is done"
          icon={CircleCheck}
          value={closing}
          options={CLOSINGS}
          onChange={(closing) => setForm({ ...form, closing })}
        />
      </Composer>
      {start === "wip" && <UntrackedFiles files={untracked.data ?? []} />}
      <p className="muted small">
        It works on a branch of its own, and Tutti runs your checks on the result. Nothing is
        merged.
      </p>
      {agent.troubles}
    </section>
  );
}
