import { useQuery } from "@tanstack/react-query";
import { body, http, type Schemas } from "./client";

export type InboxItem = Schemas["InboxItem"];

async function itemsFrom(cursor: string, signal: AbortSignal): Promise<InboxItem[]> {
  const { items, nextCursor } = await body(
    http.GET("/v1/inbox", { params: { query: { cursor, limit: 500 } }, signal }),
  );
  return nextCursor ? [...items, ...(await itemsFrom(nextCursor, signal))] : items;
}

/** All of it, however many pages that takes. */
export const useInbox = () =>
  useQuery({
    queryKey: ["inbox"],
    queryFn: ({ signal }) => itemsFrom("", signal),
    meta: { refreshOn: ["inbox"] },
  });
