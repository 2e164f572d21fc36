/** The whole state of History and Fleet, which is their address. */

import { useNavigate, useSearch } from "@tanstack/react-router";
import type { Schemas } from "~/api/client";
import { oneOf, text } from "~/shell/search";

export type EvidenceRecord = Schemas["EvidenceRecord"];
export type Ref = Schemas["Ref"];
export type Status = EvidenceRecord["status"];
export type Source = EvidenceRecord["source"];

export const KINDS: Record<Ref["kind"], string> = {
  session: "Session",
  run: "Run",
  execution: "Execution",
  task: "Solo task",
  attempt: "Attempt",
};
export const SOURCES: Record<Source, string> = {
  agent: "Conversations",
  plan: "Plans",
  issue: "Issues",
  solo: "Solo tasks",
  autopilot: "Autopilot",
  unknown: "Unknown",
};
export const STATUSES: Record<Status, string> = {
  queued: "Queued",
  running: "Running",
  waiting: "Waiting",
  stale: "Stale",
  completed: "Completed",
  completed_empty: "Completed empty",
  failed: "Failed",
  timed_out: "Timed out",
  cancelled: "Canceled",
  aborted: "Aborted",
  unknown: "Unknown",
};
export const PANES = [
  "overview",
  "graph",
  "timeline",
  "messages",
  "tools",
  "artifacts",
  "raw",
] as const;
export type Pane = (typeof PANES)[number];

export const keysOf = <Key extends string>(names: Record<Key, unknown>) =>
  Object.keys(names) as Key[];

function someOf<T extends string>(names: Record<T, unknown>, value: unknown) {
  const given = `${value}`.split(",");
  const known = keysOf(names).filter((name) => given.includes(name));
  return known.length ? known : undefined;
}

const digits = (value: unknown) => (/^\d{1,15}$/.test(`${value}`) ? `${value}` : undefined);

/** Whatever makes no sense is dropped, so a mangled link still opens. */
function normalized(search: Record<string, unknown>) {
  const id = text(search.id);
  const kind = id ? oneOf(keysOf(KINDS), search.kind) : undefined;
  const chosen = kind ? search : {};
  const operationId = text(chosen.operationId);
  return {
    project: text(search.project),
    statuses: someOf(STATUSES, search.statuses),
    sources: someOf(SOURCES, search.sources),
    query: text(search.query),
    listCursor: digits(search.listCursor),
    kind,
    id: kind && id,
    pane: oneOf(PANES, search.pane),
    operationId,
    branchId: operationId ? undefined : text(chosen.branchId),
    messageCursor: digits(chosen.messageCursor),
    messageId: text(chosen.messageId),
    messageAt: digits(chosen.messageAt),
    signalAfterSeq: digits(chosen.signalAfterSeq),
    artifactCursor: digits(chosen.artifactCursor),
    artifactId: text(chosen.artifactId),
    artifactOffset: digits(chosen.artifactOffset),
  };
}

export type View = Partial<ReturnType<typeof normalized>>;
export const validateView: (search: Record<string, unknown>) => View = normalized;

export const useView = () => useSearch({ strict: false }) as View;

/** For a `Link` to this view with some changes. */
export const changed = (changes: View) => ({
  to: "." as const,
  search: (now: object) => ({ ...now, ...changes }),
});

export function useChange() {
  const navigate = useNavigate();
  return (changes: View, replace = false) => navigate({ ...changed(changes), replace });
}

/** The panes of messages differ in what they list, so a place in one means nothing in another. */
export const unplaced: View = {
  messageCursor: undefined,
  messageId: undefined,
  messageAt: undefined,
};

/** A cursor means nothing in another scope. */
export const scoped = (scope: Pick<View, "operationId" | "branchId"> = {}): View => ({
  operationId: undefined,
  branchId: undefined,
  ...unplaced,
  signalAfterSeq: undefined,
  artifactCursor: undefined,
  ...opened(undefined),
  ...scope,
});

export const selecting = (ref?: Ref): View => ({ ...scoped(), kind: ref?.kind, id: ref?.id });

export const opened = (artifactId?: string): View => ({ artifactId, artifactOffset: undefined });
