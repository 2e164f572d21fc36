import "./review.css";
import { useMutation } from "@tanstack/react-query";
import { Layers, LoaderCircle } from "lucide-react";
import { useAgents } from "~/api/agents";
import { body, http } from "~/api/client";
import { AgentSelect, AgentSettings, DEFAULT_SETTINGS } from "~/composer/AgentSettings";
import { Select } from "~/ui/Field";
import { type Assignment, REASSIGNING } from "./assignments";

interface Props {
  workspaceId: string;
  assignment: Assignment;
  /** Absent once the plan is decided. */
  onChange?: (assignment: Assignment) => void;
}

export function AssignmentEditor({ workspaceId, assignment, onChange }: Props) {
  const { agentTargetId: agentId, modelPlanId, permissionModeId } = assignment;
  const modelPlans = useAgents(workspaceId).data?.modelPlans ?? {};

  // Each agent names its modes in its own way. The task keeps the one that allows as much.
  async function sameMode(agentTargetId: string) {
    // Not through the cache, which aborts a request once the editor stops showing that agent.
    async function modesOf(agentID: string) {
      const params = { path: { workspaceID: workspaceId, agentID } };
      const path = "/v1/workspaces/{workspaceID}/agents/{agentID}/options";
      return (await body(http.GET(path, { params }))).permissionModes;
    }
    if (!permissionModeId || agentTargetId === agentId) return permissionModeId;
    const [before, after] = await Promise.all([
      agentId ? modesOf(agentId).catch(() => []) : [],
      modesOf(agentTargetId),
    ]);
    const semantic = before.find(({ id }) => id === permissionModeId)?.semantic;
    const same = after.find((mode) =>
      semantic ? mode.semantic === semantic : mode.id === permissionModeId,
    );
    return same?.id ?? "";
  }

  const reassign = useMutation({
    mutationKey: REASSIGNING,
    async mutationFn(to: Pick<Assignment, "agentTargetId" | "modelPlanId">) {
      onChange?.({
        ...DEFAULT_SETTINGS,
        ...to,
        permissionModeId: await sameMode(to.agentTargetId),
      });
    },
  });

  const common = { workspaceId, agentId, disabled: !onChange, quiet: !onChange };
  return (
    <div className="assignment">
      {(agentId || onChange) && (
        <AgentSelect
          {...common}
          onChange={(agentTargetId) => reassign.mutate({ agentTargetId, modelPlanId: "" })}
        />
      )}
      {(modelPlanId || (onChange && Object.keys(modelPlans).length > 0)) && (
        <Select
          label="Model plan"
          icon={Layers}
          disabled={common.disabled}
          quiet={common.quiet}
          value={modelPlanId}
          options={[
            { value: "", label: "No model plan" },
            ...Object.keys(modelPlans).map((id) => ({ value: id, label: id })),
          ]}
          onChange={(modelPlanId) =>
            reassign.mutate({
              modelPlanId,
              agentTargetId: modelPlans[modelPlanId]?.agent ?? agentId,
            })
          }
        />
      )}
      {reassign.isPending ? (
        <LoaderCircle className="spin muted" />
      ) : (
        <AgentSettings
          {...common}
          settings={assignment}
          defaults={modelPlans[modelPlanId]}
          onChange={(settings) => onChange?.({ ...assignment, ...settings })}
        />
      )}
    </div>
  );
}
