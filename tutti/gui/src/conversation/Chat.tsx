import { LoaderCircle } from "lucide-react";
import { api, type Schemas } from "~/api/client";
import { SESSION, sendInput } from "~/api/sessions";
import { AgentSelect, AgentSettings } from "~/composer/AgentSettings";
import { Composer } from "~/composer/Composer";
import { type Action, useProgress, type Wait } from "~/progress/api";
import { Times, Waits } from "~/progress/Waits";
import { Transcript } from "~/transcript/Transcript";
import { useTuttiMode } from "./useTuttiMode";

type Session = Schemas["SessionView"];

const OWN: Action["kind"][] = ["reply", "watch"];

export function Chat({ session }: { session: Session }) {
  const { id, workspaceId, agentTargetId, activeTurn: turn } = session;
  const path = { workspaceID: workspaceId, sessionID: id };
  const cancel = api.useMutation("post", `${SESSION}/turns/{turnID}/cancel`);
  const update = api.useMutation("patch", SESSION);
  // A plan shows its own waits, beside the chat.
  const waits =
    useProgress("session", id).data?.waits.filter(({ subject }) => subject.kind === "session") ??
    [];
  const mode = useTuttiMode(session);
  const stop = turn
    ? () =>
        cancel.mutate({
          params: { path: { ...path, turnID: turn.turnId } },
          body: { withdrawQueued: true },
        })
    : undefined;
  const agent = { workspaceId, agentId: agentTargetId, quiet: true };
  return (
    <>
      <Transcript
        workspaceId={workspaceId}
        sessionId={id}
        footer={<Working wait={waits.find(({ idle }) => !idle)} />}
      />
      <div className="chat-foot">
        <Waits waits={waits.filter(({ idle }) => idle)} own={OWN} />
        {session.role === "source" ? (
          <Composer
            name={id}
            placeholder={turn ? "Guide the agent, or queue a message" : "Message the agent"}
            stop={stop}
            onTutti={mode.turnOn}
            send={(input) => mode.settled().then(() => sendInput(workspaceId, id, input))}
          >
            {mode.badge}
            <AgentSelect {...agent} disabled onChange={() => {}} />
            <AgentSettings
              {...agent}
              settings={session.settings}
              onChange={(settings) => update.mutate({ params: { path }, body: { settings } })}
            />
          </Composer>
        ) : (
          // Only one turn decides the result of a task, so a later one would be wasted.
          turn && (
            <Composer
              name={id}
              placeholder="Guide the agent"
              stop={stop}
              guidesOnly
              send={(input) => sendInput(workspaceId, id, { ...input, turnId: turn.turnId })}
            />
          )
        )}
      </div>
    </>
  );
}

function Working({ wait }: { wait?: Wait }) {
  return (
    <p className="working row muted">
      {wait && (
        <>
          <LoaderCircle className="spin" />
          {wait.label}
          <Times wait={wait} />
        </>
      )}
    </p>
  );
}
