import { api, body, http } from "./client";

export const SESSION = "/v1/workspaces/{workspaceID}/agent-sessions/{sessionID}";

export const useSession = (workspaceID: string, sessionID: string) =>
  api.useQuery(
    "get",
    SESSION,
    { params: { path: { workspaceID, sessionID } } },
    { meta: { refreshOn: ["session", "tuttimode"] } },
  );

export const textContent = (text: string) => [{ type: "text" as const, text }];

/** With the same `id` it can be sent again, and still arrives once. */
export const sendInput = (
  workspaceID: string,
  sessionID: string,
  input: { id: string; text: string; guidance?: boolean },
) =>
  body(
    http.POST(`${SESSION}/input`, {
      params: { path: { workspaceID, sessionID } },
      body: {
        content: textContent(input.text),
        clientSubmitId: input.id,
        guidance: input.guidance,
      },
    }),
  );
