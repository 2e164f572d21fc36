import { useMutation } from "@tanstack/react-query";
import { useRef, useState } from "react";
import { body, http, type Schemas } from "~/api/client";
import { SESSION } from "~/api/sessions";
import { DEFAULT_PREFERENCES, type Preferences, TuttiMode } from "~/composer/TuttiMode";
import { Confirm } from "~/ui/Dialog";

const ON = { status: "active", source: "slash_command" } as const;
const OFF = { status: "inactive", source: "badge_remove" } as const;

/** The mode of an existing conversation, which the daemon keeps. */
export function useTuttiMode(session: Schemas["SessionView"], reviewPending: boolean) {
  const current = session.tuttiModeActivation?.currentRevision;
  const [confirming, setConfirming] = useState(false);
  const lastWritten = useRef(0);
  const switching = useRef<Promise<unknown>>(null);

  async function put(request: (typeof ON | typeof OFF) & Partial<Preferences>) {
    const expectedRevision = Math.max(current?.revision ?? 0, lastWritten.current);
    const path = { workspaceID: session.workspaceId, sessionID: session.id };
    const { activation } = await body(
      http.PUT(`${SESSION}/tutti-mode-activation`, {
        params: { path },
        body: { ...request, expectedRevision },
      }),
    );
    lastWritten.current = activation?.currentRevision.revision ?? 0;
  }

  // One scope runs them in turn, so each knows the revision that the one before it made.
  const change = useMutation({ mutationFn: put, scope: { id: `mode:${session.id}` } });

  function request(wanted: Parameters<typeof put>[0]) {
    const done = change.mutateAsync(wanted);
    const forget = () => {
      if (switching.current === done) switching.current = null;
    };
    switching.current = done;
    done.then(forget, forget);
  }

  const badge = (
    <>
      <TuttiMode
        on={current?.status === "active"}
        preferences={current ?? DEFAULT_PREFERENCES}
        onPrefer={(preferences) => request({ ...ON, ...preferences })}
        onSwitch={(on) => (!on && reviewPending ? setConfirming(true) : request(on ? ON : OFF))}
      />
      {confirming && (
        <Confirm
          title="Turn Tutti Mode off?"
          action="Turn off"
          danger
          onConfirm={() => put(OFF)}
          onClose={() => setConfirming(false)}
        >
          <p>This cancels the plan that waits for your review.</p>
        </Confirm>
      )}
    </>
  );

  return {
    badge,
    turnOn: () => request(ON),
    /** A message must not overtake the `/tutti` before it, or the agent would start unplanned. */
    settled: async () => switching.current,
  };
}
