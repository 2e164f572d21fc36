import { useNavigate } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { http } from "~/api/client";
import { textContent } from "~/api/sessions";
import { Composer } from "~/composer/Composer";
import { attachmentIds, type Draft } from "~/composer/draft";
import { DEFAULT_PREFERENCES, TuttiMode } from "~/composer/TuttiMode";
import { useAgentChoice } from "~/composer/useAgentChoice";
import { useStored } from "~/store";

const FIRST_CHOICE = {
  on: true,
  preferences: DEFAULT_PREFERENCES,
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
  const { agentId, settings, ...agent } = useAgentChoice("conversation", workspaceId);

  async function start({ id, text, ticket, ...draft }: Draft) {
    const mode = { status: "active", source: "slash_command", ...choice.preferences } as const;
    await http.POST("/v1/workspaces/{workspaceID}/agent-sessions", {
      params: { path: { workspaceID: workspaceId } },
      body: {
        ...settings,
        agentSessionId: id,
        agentTargetId: agentId,
        clientSubmitId: id,
        initialContent: text.trim() ? textContent(text) : undefined,
        attachmentIds: attachmentIds(draft),
        ticket: ticket?.trim(),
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
        disabled={agent.nobody}
        send={start}
        takesTicket
        onTutti={() => choose({ on: true })}
      >
        <TuttiMode
          on={choice.on}
          preferences={choice.preferences}
          onSwitch={(on) => choose({ on })}
          onPrefer={(change) => choose({ preferences: { ...choice.preferences, ...change } })}
        />
        {agent.selects}
      </Composer>
      <p className="muted small">
        {choice.on
          ? "The agent proposes a plan. Once you accept it, the work goes on a branch of its own."
          : "Without Tutti Mode there is no plan: the agent works directly in your checkout."}
      </p>
      {agent.troubles}
    </section>
  );
}
