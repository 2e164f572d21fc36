import { useMutation } from "@tanstack/react-query";
import { GitMerge, GitPullRequestDraft, ListChecks, RefreshCw, Wrench } from "lucide-react";
import { useState } from "react";
import { http } from "~/api/client";
import { shortCommit } from "~/format";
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

const DOING: Record<string, string> = {
  reading: "Reading the draft.",
  checking: "Bringing the branch up to date, and checking it.",
  working: "The agent is mending it.",
  landing: "Merging and checking. Your branch moves only if that passes.",
  pushing: "Pushing.",
  lending: "Making its worktree ready for you.",
  tidying: "Tidying up.",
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
      {result.merged && command?.verb !== "land" && (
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
  const send = useMutation({
    mutationFn: (verb: "cancel" | "check") =>
      verb === "check"
        ? http.POST(`${RESULT}/check`, { ...pathOf(result), body: {} })
        : http.POST(`${RESULT}/cancel`, { ...pathOf(result), body: { command: command?.number } }),
  });
  if (!command) return null;
  if (command.outcome === "failed") return <Failure error={command.summary} />;
  if (command.stage === "ended") {
    const isOutdated = command.verb !== "land" && (result.unchecked || result.targetMoved);
    if (command.verb === "publish" || isOutdated || !command.summary) return null;
    return (
      <Notice tone={command.outcome === "done" ? "success" : "neutral"}>
        <Prose>{command.summary.split("\n")[0] ?? ""}</Prose>
      </Notice>
    );
  }
  const isLent = command.stage === "lent";
  const button = (
    <Button busy={send.isPending} onClick={() => send.mutate(isLent ? "check" : "cancel")}>
      {isLent ? "Hand it back" : "Stop"}
    </Button>
  );
  return (
    <Notice action={button}>
      {isLent ? `You have taken it over, in ${command.directory}.` : DOING[command.stage]}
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
                  variant={index ? undefined : "primary"}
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
