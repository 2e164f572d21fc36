import { Download } from "lucide-react";
import type { Schemas } from "~/api/client";
import { useArtifactDownload } from "~/download";
import { count, duration } from "~/format";
import { Badge, Status, StatusIcon } from "./Badge";
import { Button } from "./Button";
import { Disclosure } from "./Disclosure";

type Result = Schemas["CheckResult"];
type Check = Pick<Result, "name" | "command" | "detail"> &
  Partial<Omit<Result, "status">> & { status: string };

const OUTCOMES: Record<string, string> = { pass: "Passed", fail: "Failed", error: "Could not run" };

/** Each opens to its command and the telling part of its output. */
export function Checks({ checks }: { checks: Check[] }) {
  return (
    <ul className="card divided">
      {[...checks.entries()].map(([index, check]) => (
        <li key={index}>
          <Disclosure look="item" summary={<CheckLine check={check} />}>
            <Output text={[check.command && `$ ${check.command}`, check.detail]} />
            {check.jobId && check.status !== "pass" && (
              <WholeOutput jobId={check.jobId} name={check.name} />
            )}
            {check.firstRun && <Output lead="Its first run:" text={[check.firstRun.detail]} />}
            {check.baseDetail && <Output lead="On the base commit:" text={[check.baseDetail]} />}
          </Disclosure>
          {check.notes?.map((note) => (
            <p key={note} className="check-note small">
              {note}
            </p>
          ))}
        </li>
      ))}
    </ul>
  );
}

function CheckLine({ check }: { check: Check }) {
  return (
    <>
      <StatusIcon status={check.status} label={OUTCOMES[check.status]} />
      <span className="check-title grow">
        <span className="strong truncate">{check.name}</span>
        {["fail", "error"].includes(check.status) && (
          <Badge tone="danger">{OUTCOMES[check.status]}</Badge>
        )}
        {check.remarks?.map((remark) => (
          <Badge key={remark}>{remark.charAt(0).toUpperCase() + remark.slice(1)}</Badge>
        ))}
      </span>
      {!!check.durationMs && (
        <span className="muted small fixed">
          {check.durationMs < 1000 ? "<1s" : duration(check.durationMs)}
        </span>
      )}
    </>
  );
}

function Output({ lead, text }: { lead?: string; text: string[] }) {
  return (
    <>
      {lead && <p className="muted">{lead}</p>}
      <pre className="output unwrapped" tabIndex={0}>
        {text.filter(Boolean).join("\n\n")}
      </pre>
    </>
  );
}

function WholeOutput({ jobId, name }: { jobId: string; name: string }) {
  const download = useArtifactDownload(`check:${jobId}`);
  return (
    <p>
      <Button icon={Download} busy={download.isPending} onClick={() => download.mutate(name)}>
        Whole output
      </Button>
    </p>
  );
}

export function ChecksBadge({ checks }: { checks: Check[] }) {
  const having = (status: string) => checks.filter((check) => check.status === status).length;
  const changed = checks.some((check) => check.changedFiles?.length);
  const flaw = having("fail") ? "fail" : having("error") ? "error" : changed && "changed";
  if (flaw) return <FlawBadge flaw={flaw} checks={having(flaw)} />;
  return (
    checks.length > 0 && <Status status="pass" label={`${count(checks.length, "check")} passed`} />
  );
}

export function FlawBadge(props: { flaw: "fail" | "error" | "changed"; checks: number }) {
  if (props.flaw === "changed") return <Status status="needs_you" label="Changed its checks" />;
  const label =
    props.flaw === "fail" ? `${count(props.checks, "check")} failed` : "Checks could not run";
  return <Status status={props.flaw} label={label} />;
}
