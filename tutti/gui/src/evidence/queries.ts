/** A query is aborted as soon as nothing shows it, and its data is then let go. */

import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { api, body, http, queryClient, type Schemas } from "~/api/client";
import type { Pane, Ref, View } from "./state";

const RECORD = "/v1/evidence/records/{kind}/{id}";
const following = { meta: { refreshOn: ["evidence"] }, gcTime: 0 };

export function useRecords(view: View, liveOnly: boolean) {
  const query = {
    project: view.project,
    statuses: view.statuses?.join(),
    sources: view.sources?.join(),
    query: view.query?.slice(0, 500),
    liveOnly,
  };
  return useInfiniteQuery({
    ...following,
    // Back leads to the same rows.
    gcTime: 300_000,
    queryKey: ["records", view.listCursor, query],
    initialPageParam: view.listCursor ?? "",
    queryFn: ({ pageParam: cursor, signal }) =>
      body(http.GET("/v1/evidence/records", { params: { query: { ...query, cursor } }, signal })),
    getNextPageParam: (page) => page.nextCursor,
  });
}

export const useDetail = (path: Ref) =>
  api.useQuery("get", RECORD, { params: { path } }, following);

export const rereadDetail = () => queryClient.invalidateQueries({ queryKey: ["get", RECORD] });

export const useStored = (path: Ref) =>
  api.useQuery("get", `${RECORD}/raw`, { params: { path } }, following);

/** A page holds only the start of each call's output. */
export function useWholeOutput(call: Schemas["ToolCallEvidence"], wanted: boolean) {
  const params = {
    path: { kind: "session", id: call.branchId },
    query: { cursor: call.rawCursor, limit: 1 },
  };
  const enabled = wanted && !!call.responseId;
  const page = api.useQuery("get", `${RECORD}/messages`, { params }, { ...following, enabled });
  const item = page.data?.items[0];
  return item?.kind === "message" ? item.message.text : undefined;
}

/** The address key that holds each paged pane's place. */
export const CURSORS = {
  timeline: "signalAfterSeq",
  messages: "messageCursor",
  tools: "messageCursor",
  raw: "messageCursor",
  artifacts: "artifactCursor",
} as const;
export type PagedPane = keyof typeof CURSORS;
export const isPaged = (pane: Pane): pane is PagedPane => pane in CURSORS;

export function usePage(path: Ref, pane: Pane, view: View) {
  const scope = { operationId: view.operationId, branchId: view.branchId };
  const cursor = isPaged(pane) ? view[CURSORS[pane]] : undefined;
  return useQuery({
    ...following,
    enabled: isPaged(pane),
    queryKey: ["evidence", path, scope, pane, cursor],
    // Only for the pager, whose buttons would otherwise vanish with the focus on them.
    placeholderData: (last: Schemas["EvidencePage"] | undefined) => last,
    queryFn({ signal }) {
      const ask = <Query>(query: Query) => ({
        params: { path, query: { ...scope, ...query } },
        signal,
      });
      switch (pane) {
        case "timeline":
          return body(http.GET(`${RECORD}/timeline`, ask({ afterSeq: Number(cursor ?? 0) })));
        case "tools":
        case "artifacts":
          return body(http.GET(`${RECORD}/${pane}`, ask({ cursor })));
        default:
          return body(http.GET(`${RECORD}/messages`, ask({ cursor, paired: pane !== "raw" })));
      }
    },
  });
}
