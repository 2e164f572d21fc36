/** A session's latest messages, kept current, and earlier ones on request. */

import { useQuery, useQueryClient } from "@tanstack/react-query";
import { useCallback, useRef } from "react";
import { body, http, messageOf, type Schemas } from "~/api/client";
import { toast } from "~/ui/Toasts";

export type ChatMessage = Schemas["ChatMessage"];
type Held = Schemas["MessagePage"];

const MESSAGES = "/v1/workspaces/{workspaceID}/agent-sessions/{sessionID}/messages";
const limit = 100;

function merged(held: ChatMessage[], fresh: ChatMessage[]): ChatMessage[] {
  const all = new Map([...held, ...fresh].map((message) => [message.sequence, message]));
  return [...all.values()].sort((a, b) => a.sequence - b.sequence);
}

const keyOf = (workspaceID: string, sessionID: string) =>
  ["held", MESSAGES, { params: { path: { workspaceID, sessionID } } }] as const;

export function useMessages(workspaceID: string, sessionID: string) {
  const client = useQueryClient();
  const queryKey = keyOf(workspaceID, sessionID);
  const query = useQuery({
    queryKey,
    meta: { refreshOn: ["session"] },
    structuralSharing: false,
    gcTime: 30_000,
    async queryFn({ signal }): Promise<Held> {
      const { path } = queryKey[2].params;
      const held = () => client.getQueryData<Held>(queryKey);
      // The agent's last message may have grown, even if the user has spoken since.
      const growing = held()?.messages.findLast((message) => message.role === "assistant");
      if (growing) {
        const query = { after: growing.sequence - 1, limit };
        const news = await body(http.GET(MESSAGES, { params: { path, query }, signal }));
        const now = held();
        if (now && !news.hasMore) return { ...now, messages: merged(now.messages, news.messages) };
      }
      return body(http.GET(`${MESSAGES}/latest`, { params: { path, query: { limit } }, signal }));
    },
  });

  const before = query.data?.hasMore ? query.data.messages[0]?.sequence : undefined;
  const loading = useRef(false);
  const loadEarlier = useCallback(async () => {
    if (loading.current) return;
    loading.current = true;
    try {
      const params = { path: { workspaceID, sessionID }, query: { before, limit } };
      const page = await body(http.GET(`${MESSAGES}/latest`, { params }));
      client.setQueryData<Held>(keyOf(workspaceID, sessionID), (now) =>
        now && now.messages[0]?.sequence === before
          ? { ...page, messages: merged(page.messages, now.messages) }
          : now,
      );
    } catch (error) {
      toast(messageOf(error), "danger");
    } finally {
      loading.current = false;
    }
  }, [client, workspaceID, sessionID, before]);

  return { query, loadEarlier: before ? loadEarlier : undefined };
}
