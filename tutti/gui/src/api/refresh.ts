/** Events only say what to read again. This decides which queries that is, and paces them. */

import type { Query, QueryClient } from "@tanstack/react-query";

export interface DaemonEvent {
  topic: string;
  scope: { workspaceId?: string };
  payload: Record<string, unknown>;
}

/** A path parameter, and the key under which an event names the same thing. */
const SUBJECTS = {
  sessionID: "agentSessionId",
  issueID: "issueId",
  workflowID: "workflowId",
  taskID: "soloTaskId",
};

// A streaming agent causes many events a second. Its own transcript follows closely; lists lag.
const SUBJECT_PACE_MS = 80;
const LIST_PACE_MS = 600;

const FIRST_PATIENCE_MS = 10_000;

const owed = new Map<Query, { pace: number; since: number }>();
const patience = new WeakMap<Query, number>();
let timer: number | undefined;

/** Without an event, whatever follows any topic is read again. */
export function refresh(client: QueryClient, event?: DaemonEvent) {
  for (const query of client.getQueryCache().getAll()) {
    const pace = paceOf(query, event);
    if (pace !== null) owe(query, pace);
  }
  settle(client);
}

export function refreshEverything(client: QueryClient) {
  for (const query of client.getQueryCache().getAll()) owe(query, 0);
  settle(client);
}

function owe(query: Query, pace: number) {
  const debt = owed.get(query) ?? { pace, since: Date.now() };
  owed.set(query, { ...debt, pace: Math.min(pace, debt.pace) });
}

function paceOf(query: Query, event?: DaemonEvent): number | null {
  const topics = query.meta?.refreshOn;
  if (!event) return topics?.length === 0 ? null : 0;
  if (topics && !topics.some((topic) => event.topic.includes(`.${topic}.`))) return null;

  const init = query.queryKey[2] as { params?: { path?: Record<string, string> } } | undefined;
  const path = init?.params?.path ?? {};
  const { workspaceId } = event.scope;
  if (path.workspaceID && workspaceId && path.workspaceID !== workspaceId) return null;
  const named = Object.entries(SUBJECTS).filter(([name, key]) => path[name] && event.payload[key]);
  if (named.some(([name, key]) => path[name] !== event.payload[key])) return null;
  return named.length ? SUBJECT_PACE_MS : LIST_PACE_MS;
}

function settle(client: QueryClient) {
  clearTimeout(timer);
  for (const [query, { pace, since }] of owed) {
    const { fetchStatus, dataUpdatedAt, errorUpdatedAt } = query.state;
    // A reply that is on its way may be older than the event, so the debt outlasts it.
    if (fetchStatus === "fetching") {
      abortIfHung(client, query, since);
      continue;
    }
    if (Date.now() < Math.max(dataUpdatedAt, errorUpdatedAt) + pace) continue;
    owed.delete(query);
    client.invalidateQueries({ predicate: (each) => each === query });
  }
  if (owed.size) timer = window.setTimeout(() => settle(client), SUBJECT_PACE_MS / 2);
}

/** The patience doubles each time, so a reply that is merely slow arrives in the end. */
function abortIfHung(client: QueryClient, query: Query, since: number) {
  const limit = patience.get(query) ?? FIRST_PATIENCE_MS;
  if (Date.now() < since + limit) return;
  patience.set(query, 2 * limit);
  client.cancelQueries({ predicate: (each) => each === query });
}
