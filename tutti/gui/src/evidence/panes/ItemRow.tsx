import { Link } from "@tanstack/react-router";
import { ClipboardCheck, FileDiff, FileText, type LucideIcon } from "lucide-react";
import { useState } from "react";
import type { Schemas } from "~/api/client";
import { bytes, duration, words } from "~/format";
import { Message } from "~/transcript/Message";
import { ToolCall } from "~/transcript/ToolCall";
import { Badge, Status, StatusIcon } from "~/ui/Badge";
import { Prose } from "~/ui/Prose";
import { Ago } from "~/ui/Time";
import { useWholeOutput } from "../queries";
import { changed, opened, STATUSES, useChange, useView } from "../state";

export type Item = Schemas["EvidencePage"]["items"][number];

export function keyOf(item: Item): string {
  switch (item.kind) {
    case "message":
      return item.message.id;
    case "tool-call":
      return `${item.call.rawMessageIds[0]}`;
    case "signal":
      return `${item.signal.seq}`;
    case "status":
      return `${item.transition.seq}`;
    case "artifact":
      return `${item.artifact.artifactId} ${item.artifact.createdAt}`;
  }
}

export function holds(item: Item, messageId = "") {
  if (item.kind === "message") return item.message.id === messageId;
  return item.kind === "tool-call" && item.call.rawMessageIds.includes(messageId);
}

export function branchOf(item?: Item) {
  if (item?.kind === "message") return item.message.agentSessionId;
  return item?.kind === "tool-call" ? item.call.branchId : undefined;
}

/** `operations` holds titles by id. */
export function ItemRow({ item, operations }: { item: Item; operations: Map<string, string> }) {
  switch (item.kind) {
    case "message":
      return <Said message={item.message} />;
    case "tool-call":
      return <Call call={item.call} />;
    case "signal":
      return <Signal signal={item.signal} />;
    case "status":
      return <Signal signal={item.transition} />;
    case "artifact":
      return <Artifact {...item} from={operations.get(item.artifact.operationId ?? "")} />;
  }
}

export function Whole({ id, children }: { id: string; children: string }) {
  return (
    <Link className="link" {...changed({ pane: "artifacts", ...opened(id) })}>
      {children}
    </Link>
  );
}

function Said({ message }: { message: Schemas["MessageEvidence"] }) {
  return (
    <div className="said" data-role={message.role} data-kind={message.kind}>
      <Message message={message} />
      {message.artifactId && (
        <p className="muted">
          This is the start of {bytes(message.artifact?.size ?? 0)}.{" "}
          <Whole id={message.artifactId}>Read all of it</Whole>
        </p>
      )}
    </div>
  );
}

const SHOWN_CHARACTERS = 4096;
const CALL_STATES = {
  pending: "running",
  ok: "ok",
  error: "failed",
  "orphan-request": "unfinished",
  "orphan-response": "unfinished",
} as const;
const ORPHANS: Record<string, string> = {
  "orphan-request": "No response",
  "orphan-response": "No request",
};

function Call({ call }: { call: Schemas["ToolCallEvidence"] }) {
  const { requestedAt, respondedAt, arguments: given } = call;
  const { input, ...named } = given;
  const plain = typeof input === "string" && !Object.keys(named).length;
  const took = requestedAt && respondedAt ? respondedAt - requestedAt : 0;
  const { messageId = "" } = useView();
  const change = useChange();
  const chosen = call.rawMessageIds.includes(messageId);
  const [open, setOpen] = useState(chosen);
  const whole = useWholeOutput(call, open && call.truncated);
  function toggled(now: boolean) {
    setOpen(now);
    if (now) change({ messageId: call.rawMessageIds[0], messageAt: call.rawCursor }, true);
    else if (chosen) change({ messageId: undefined, messageAt: undefined }, true);
  }
  const longInput = typeof input === "string" && input.length >= SHOWN_CHARACTERS;
  const cut = call.truncated && (whole === undefined || longInput || call.artifactIds.length > 0);
  return (
    <div className="said evidence-call">
      <ToolCall
        name={call.function || "Tool result"}
        input={plain ? input : call.requestId ? JSON.stringify(given) : ""}
        output={whole ?? call.output ?? undefined}
        startsOpen={chosen}
        onToggle={toggled}
        state={CALL_STATES[call.status]}
      >
        <p className="row wrap muted small">
          {cut && "This is only the start."}
          {call.artifactIds.map((id) => (
            <Whole key={id} id={id}>
              {id === `message:${call.requestId}` ? "Read all the input" : "Read all the output"}
            </Whole>
          ))}
          <Link className="link" {...changed({ pane: "raw", messageCursor: call.rawCursor })}>
            Stored messages
          </Link>
        </p>
      </ToolCall>
      {ORPHANS[call.status] && <Badge tone="warning">{ORPHANS[call.status]}</Badge>}
      {Boolean(call.exitCode) && <span className="muted small fixed">exit {call.exitCode}</span>}
      {took >= 1000 && <span className="muted small fixed">{duration(took)}</span>}
    </div>
  );
}

/** The titles of other kinds say what they are. */
const LABELLED = ["task", "run", "checkpoint"];

function Signal({ signal }: { signal: Schemas["SignalEvidence"] }) {
  const { kind, state } = signal;
  const at = new Date(signal.at);
  const label = kind === "status" ? (STATUSES as Record<string, string>)[state] : undefined;
  return (
    <div className="evidence-signal" data-kind={kind}>
      <time className="muted small" dateTime={at.toISOString()} title={at.toLocaleString()}>
        {at.toLocaleTimeString(undefined, { hourCycle: "h23" })}
      </time>
      <span className="truncate" title={signal.title}>
        {LABELLED.includes(kind) && <span className="muted">{words(kind)} </span>}
        {signal.title}
      </span>
      {kind === "head" ? <code>{state}</code> : <Status status={state} label={label} />}
      {signal.detail && (
        <p className="muted small">
          <Prose>{signal.detail}</Prose>
        </p>
      )}
    </div>
  );
}

const ARTIFACT_ICONS: Record<string, LucideIcon> = {
  diffstat: FileDiff,
  report: ClipboardCheck,
};

function Artifact({ artifact, from }: { artifact: Schemas["ArtifactSummary"]; from?: string }) {
  const { kind, sizeBytes, createdAt } = artifact;
  const Icon = ARTIFACT_ICONS[kind] ?? FileText;
  const about = [kind === "check" && "Check", from, sizeBytes && bytes(sizeBytes)];
  return (
    <Link className="item record" {...changed(opened(artifact.artifactId))}>
      {artifact.outcome ? <StatusIcon status={artifact.outcome} /> : <Icon className="muted" />}
      <span className="strong truncate">{artifact.name}</span>
      <span className="muted small">{createdAt && <Ago unixMs={createdAt} />}</span>
      <span className="record-note muted small truncate">{about.filter(Boolean).join(" · ")}</span>
    </Link>
  );
}
