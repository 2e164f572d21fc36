import { useNavigate } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { useAgents } from "~/api/agents";
import { http } from "~/api/client";
import { textContent } from "~/api/sessions";
import { AgentSelect, AgentSettings, DEFAULT_SETTINGS } from "~/composer/AgentSettings";
import { Composer } from "~/composer/Composer";
import type { Draft } from "~/composer/draft";
import { DEFAULT_PREFERENCES, TuttiMode } from "~/composer/TuttiMode";
import { useStored } from "~/store";
import { Button } from "~/ui/Button";
import { Prose } from "~/ui/Prose";
import { Failure, Notice } from "~/ui/States";

const FIRST_CHOICE = {
  on: true,
  preferences: DEFAULT_PREFERENCES,
  agentId: "",
  settings: DEFAULT_SETTINGS,
};

/** `children` choose the workspace. The other choices are remembered for each workspace. */
export function NewConversation({
  workspaceId,
  children,
}: {
  workspaceId: string;
  children: ReactNode;
}) {
  const [choice, setChoice] = useStored(`choice:${workspaceId}`, FIRST_CHOICE);
  const choose = (change: Partial<typeof choice>) => setChoice({ ...choice, ...change });
  const navigate = useNavigate();
  const catalog = useAgents(workspaceId);
  const { agents = [], defaultAgentTargetId, installHint } = catalog.data ?? {};
  const usable = agents.filter((agent) => agent.availability.status !== "unavailable");
  const agent =
    [choice.agentId, defaultAgentTargetId].flatMap(
      (id) => usable.find((each) => each.id === id) ?? [],
    )[0] ?? usable[0];
  const agentId = agent?.id ?? "";
  const settings = agentId === choice.agentId ? choice.settings : DEFAULT_SETTINGS;

  async function start({ id, text }: Draft) {
    const mode = { status: "active", source: "slash_command", ...choice.preferences } as const;
    await http.POST("/v1/workspaces/{workspaceID}/agent-sessions", {
      params: { path: { workspaceID: workspaceId } },
      body: {
        ...settings,
        agentSessionId: id,
        agentTargetId: agentId,
        clientSubmitId: id,
        initialContent: textContent(text),
        initialTuttiModeActivation: choice.on ? mode : null,
      },
    });
    await navigate({ to: "/conversations/$id", params: { id } });
  }

  return (
    <section className="start" aria-label="New conversation">
      <div className="row wrap">
        <h2 className="grow">What should get done?</h2>
        <div className="row tight">{children}</div>
      </div>
      <Composer
        name="new"
        placeholder={choice.on ? "Describe a goal" : "Ask the agent, or type /tutti to plan first"}
        autoFocus={!matchMedia("(pointer: coarse)").matches}
        disabled={!!catalog.data && !agent}
        send={start}
        onTutti={() => choose({ on: true })}
      >
        <TuttiMode
          on={choice.on}
          preferences={choice.preferences}
          onSwitch={(on) => choose({ on })}
          onPrefer={(change) => choose({ preferences: { ...choice.preferences, ...change } })}
        />
        {agent && (
          <>
            <AgentSelect
              quiet
              workspaceId={workspaceId}
              agentId={agentId}
              onChange={(agentId) => choose({ agentId, settings: DEFAULT_SETTINGS })}
            />
            <AgentSettings
              quiet
              workspaceId={workspaceId}
              agentId={agentId}
              settings={settings}
              onChange={(settings) => choose({ agentId, settings })}
            />
          </>
        )}
      </Composer>
      <p className="muted small">
        {choice.on
          ? "The agent proposes a plan. Once you accept it, the work lands on a branch of its own."
          : "Without Tutti Mode there is no plan: the agent works directly in your checkout."}
      </p>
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
    </section>
  );
}
