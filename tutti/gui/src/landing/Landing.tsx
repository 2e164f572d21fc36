import { useMutation } from "@tanstack/react-query";
import { GitMerge, GitPullRequestDraft, ListChecks, RefreshCw, Wrench } from "lucide-react";
import { useState } from "react";
import { http } from "~/api/client";
import { shortCommit } from "~/format";
import { ActionButton } from "~/progress/ActionButton";
import { useProgress } from "~/progress/api";
import { WaitBody } from "~/progress/Waits";
import { Button } from "~/ui/Button";
import { Checks } from "~/ui/Checks";
import { Prose } from "~/ui/Prose";
import { Repairs } from "~/ui/Repairs";
import { Failure, Notice } from "~/ui/States";
import { pathOf, RESULT, type Result, useResult } from "./api";
import { Draft, PublishDialog } from "./Draft";
import { LandDialog } from "./LandDialog";

const OFFERS = {
  land: { label: "Land", icon: GitMerge },
  sync: { label: "Sync", icon: RefreshCw },
  check: { label: "Check", icon: ListChecks },
  publish: { label: "Publish as a draft", icon: GitPullRequestDraft },
  fix: { label: "Fix", icon: Wrench },
};

/** The way from any result to merged code. The page shows the checks of `shownCommit` itself. */
export function Landing({ id, shownCommit }: { id: string; shownCommit?: string | null }) {
  const { data: result, error, refetch } = useResult(id);
  if (error) return <Failure error={error} retry={refetch} />;
  if (!result || !(result.headCommit || result.merged || result.command)) return null;
  const { verdict, command, landing } = result;
  const refused = command?.verb === "land" && command.outcome === "failed" && command.checks;
  return (
    <section className="stack" aria-label="Landing">
      {result.merged && !result.undone && command?.verb !== "land" && (
        <Notice tone="success">{result.targetBranch} has this work.</Notice>
      )}
      {result.warnings.map((warning) => (
        <Notice key={warning} tone="warning">
          <Prose>{warning}</Prose>
        </Notice>
      ))}
      <Draft result={result} />
      <Latest result={result} />
      <Repairs repairs={result.repairs} />
      {refused && refused.length > 0 ? (
        <Checks checks={refused} />
      ) : (
        verdict &&
        verdict.commit !== shownCommit && (
          <>
            <p className="muted">
              Checks that Tutti has run since, on <code>{shortCommit(verdict.commit)}</code>
            </p>
            <Checks checks={verdict.checks} />
          </>
        )
      )}
      {!!landing?.allowedNames.length && command?.verb !== "land" && (
        <Notice tone="warning">
          It was landed although this was red: {landing.allowedNames.join(", ")}.
        </Notice>
      )}
      <Offers result={result} />
    </section>
  );
}

function Latest({ result }: { result: Result }) {
  const { command } = result;
  if (!command) return null;
  if (command.stage !== "ended") return <UnderWay id={result.resultId} />;
  if (command.outcome === "failed") return <Failure error={command.summary} />;
  const isOutdated = command.verb !== "land" && (result.unchecked || result.targetMoved);
  if (command.verb === "publish" || isOutdated || !command.summary) return null;
  return (
    <Notice tone={command.outcome === "done" ? "success" : "neutral"}>
      <Prose>{command.summary.split("\n")[0] ?? ""}</Prose>
    </Notice>
  );
}

function UnderWay({ id }: { id: string }) {
  const progress = useProgress("result", id).data;
  if (!progress) return null;
  const buttons = progress.actions.map((action) => (
    <ActionButton key={action.kind} offerer={progress} action={action} />
  ));
  return (
    <Notice action={buttons}>
      {progress.waits.map((wait) => (
        <WaitBody key={wait.id} wait={wait} />
      ))}
    </Notice>
  );
}

function Offers({ result }: { result: Result }) {
  const [asking, setAsking] = useState<"land" | "publish">();
  const send = useMutation({
    mutationFn: (verb: "check" | "sync" | "fix") =>
      http.POST(`${RESULT}/${verb}`, { ...pathOf(result), body: {} }),
  });
  const close = () => setAsking(undefined);
  const isRed = result.verdict?.checks.some((check) => check.status !== "pass");
  return (
    <>
      {result.offers.length > 0 && (
        <div className="row wrap">
          {result.offers.map(
            (verb, index) =>
              verb !== "takeover" && (
                <Button
                  key={verb}
                  icon={OFFERS[verb].icon}
                  variant={index || (isRed && verb === "land") ? undefined : "primary"}
                  busy={send.isPending && send.variables === verb}
                  onClick={() =>
                    verb === "land" || verb === "publish" ? setAsking(verb) : send.mutate(verb)
                  }
                >
                  {OFFERS[verb].label}
                </Button>
              ),
          )}
        </div>
      )}
      {asking === "land" && <LandDialog result={result} onClose={close} />}
      {asking === "publish" && <PublishDialog result={result} onClose={close} />}
    </>
  );
}
