import { useAgents } from "~/api/agents";
import { useStored } from "~/store";
import { Button } from "~/ui/Button";
import { Prose } from "~/ui/Prose";
import { Failure, Notice } from "~/ui/States";
import { AgentSelect, AgentSettings, DEFAULT_SETTINGS } from "./AgentSettings";

const FIRST_CHOICE = { agentId: "", settings: DEFAULT_SETTINGS };

/** Who does new work, and how. The choice is remembered under `name`, for each workspace. */
export function useAgentChoice(name: string, workspaceId: string) {
  const [choice, choose] = useStored(`agent:${name}:${workspaceId}`, FIRST_CHOICE);
  const catalog = useAgents(workspaceId);
  const { agents = [], defaultAgentTargetId, installHint } = catalog.data ?? {};
  const usable = agents.filter((agent) => agent.availability.status !== "unavailable");
  const agent =
    [choice.agentId, defaultAgentTargetId].flatMap(
      (id) => usable.find((each) => each.id === id) ?? [],
    )[0] ?? usable[0];
  const agentId = agent?.id ?? "";
  const settings = agentId === choice.agentId ? choice.settings : DEFAULT_SETTINGS;
  const common = { quiet: true, workspaceId, agentId };

  const selects = agent && (
    <>
      <AgentSelect
        {...common}
        onChange={(agentId) => choose({ agentId, settings: DEFAULT_SETTINGS })}
      />
      <AgentSettings
        {...common}
        settings={settings}
        onChange={(settings) => choose({ agentId, settings })}
      />
    </>
  );
  const troubles = (
    <>
      {catalog.error && <Failure error={catalog.error} retry={catalog.refetch} />}
      {installHint && (
        <Notice
          tone="warning"
          action={<Button onClick={() => catalog.refetch()}>Look again</Button>}
        >
          <Prose>{installHint}</Prose>
        </Notice>
      )}
      {agents
        .filter(({ availability }) => availability.status !== "available")
        .map(({ id, name, availability }) => (
          <Notice key={id} tone={agent ? "neutral" : "warning"}>
            <Prose>{`${name} is ${availability.status}. ${availability.detail}`}</Prose>
          </Notice>
        ))}
    </>
  );
  return { agentId, settings, nobody: !!catalog.data && !agent, selects, troubles };
}
