import { keepPreviousData } from "@tanstack/react-query";
import { attachmentIds, type Draft } from "~/composer/draft";
import { api, body, http } from "./client";

export const SESSION = "/v1/workspaces/{workspaceID}/agent-sessions/{sessionID}";

export const useSession = (workspaceID: string, sessionID: string) =>
  api.useQuery(
    "get",
    SESSION,
    { params: { path: { workspaceID, sessionID } } },
    { meta: { refreshOn: ["session", "tuttimode"] } },
  );

/** Newest first. */
export const usePlans = (workspaceID: string, sourceSessionId: string) =>
  api.useQuery(
    "get",
    "/v1/workspaces/{workspaceID}/workflows",
    { params: { path: { workspaceID }, query: { sourceSessionId } } },
    { meta: { refreshOn: ["workflow"] } },
  );

export const useConversations = (searchQuery: string, limit: number) =>
  api.useQuery(
    "get",
    "/v1/conversations",
    { params: { query: { searchQuery, limit } } },
    { meta: { refreshOn: ["session"] }, placeholderData: keepPreviousData },
  );

export const textContent = (text: string) => [{ type: "text" as const, text }];

/** With the same `id` it can be sent again, and still arrives once. */
export const sendInput = (
  workspaceID: string,
  sessionID: string,
  { id, text, guidance, turnId, ...draft }: Draft & { guidance?: boolean; turnId?: string },
) =>
  body(
    http.POST(`${SESSION}/input`, {
      params: { path: { workspaceID, sessionID } },
      body: {
        content: textContent(text),
        clientSubmitId: id,
        attachmentIds: attachmentIds(draft),
        guidance,
        turnId,
      },
    }),
  );
