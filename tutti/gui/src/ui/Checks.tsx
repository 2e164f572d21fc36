import type { Schemas } from "~/api/client";
import { count, duration } from "~/format";
import { Badge, Status, StatusIcon } from "./Badge";
import { Disclosure } from "./Disclosure";

type Check = Pick<Schemas["CheckResult"], "name" | "command" | "detail"> &
  Partial<Pick<Schemas["CheckResult"], "durationMs" | "onBase" | "baseDetail">> & {
    status: string;
  };

const OUTCOMES: Record<string, string> = { pass: "Passed", fail: "Failed", error: "Could not run" };

/** Each opens to its command and the end of its output. */
export function Checks({ checks }: { checks: Check[] }) {
  return (
    <ul className="card divided">
      {[...checks.entries()].map(([index, check]) => (
        <li key={index}>
          <Disclosure look="item" summary={<CheckLine check={check} />}>
            <pre className="output unwrapped" tabIndex={0}>
              {[check.command && `$ ${check.command}`, check.detail].filter(Boolean).join("\n\n")}
            </pre>
            {check.baseDetail && check.onBase !== "pass" && (
              <>
                <p className="muted">On the base commit:</p>
                <pre className="output unwrapped" tabIndex={0}>
                  {check.baseDetail}
                </pre>
              </>
            )}
          </Disclosure>
        </li>
      ))}
    </ul>
  );
}

function CheckLine({ check }: { check: Check }) {
  return (
    <>
      <StatusIcon status={check.status} label={OUTCOMES[check.status]} />
      <span className="strong truncate grow">{check.name}</span>
      {check.status === "error" && <Badge tone="danger">Could not run</Badge>}
      {check.onBase && (
        <Badge>{check.onBase === "pass" ? "Passes on the base" : "Fails on the base too"}</Badge>
      )}
      {!!check.durationMs && (
        <span className="muted small fixed">
          {check.durationMs < 1000 ? "<1s" : duration(check.durationMs)}
        </span>
      )}
    </>
  );
}

export function ChecksBadge({ checks }: { checks: Check[] }) {
  const failing = checks.filter((check) => check.status !== "pass").length;
  if (failing) return <Status status="fail" label={`${count(failing, "check")} failed`} />;
  return (
    checks.length > 0 && <Status status="pass" label={`${count(checks.length, "check")} passed`} />
  );
}
