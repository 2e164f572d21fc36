import "./autopilot.css";
import { getRouteApi, Link } from "@tanstack/react-router";
import { GitPullRequestDraft, Pause, Play, RefreshCw, Tag } from "lucide-react";
import { api, type Schemas } from "~/api/client";
import { Badge, StandingBadge, Status, StatusIcon } from "~/ui/Badge";
import { Button, Command } from "~/ui/Button";
import { Page } from "~/ui/Page";
import { Prose } from "~/ui/Prose";
import { Empty, Loaded, Notice } from "~/ui/States";
import { Tabs } from "~/ui/Tabs";
import { Ago } from "~/ui/Time";
import { VirtualList } from "~/ui/VirtualList";
import { PROJECT, type Project, stepTitle, useAttempts, useProjects } from "./queries";

const route = getRouteApi("/autopilot");

export function AutopilotPage() {
  const query = useProjects();
  const { project: id } = route.useSearch();
  const navigate = route.useNavigate();
  return (
    <Page title="Autopilot" layout="full">
      <Loaded query={query}>
        {(projects) => {
          const project = projects.find((each) => each.id === id) ?? projects[0];
          if (!project) return <NoProjects />;
          return (
            <>
              <div className="toolbar">
                <Tabs
                  label="Projects"
                  value={project.id}
                  onChange={(project) => navigate({ search: { project } })}
                  tabs={projects.map(({ id, status }) => ({
                    value: id,
                    label: id,
                    note: (
                      <span className="row">
                        <StatusIcon status={status} />
                      </span>
                    ),
                  }))}
                />
              </div>
              <Intake key={`intake ${project.id}`} project={project} />
              <Attempts key={project.id} project={project} />
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}

function NoProjects() {
  const commands = (
    <div className="stack tight">
      <Command>tutti autopilot init</Command>
      <Command>tutti autopilot run --detach</Command>
    </div>
  );
  return (
    <Empty icon={GitPullRequestDraft} title="No project yet" action={commands}>
      Label a ticket on GitHub or GitLab, and come back to a validated, reviewed draft. Start in
      your repository:
    </Empty>
  );
}

function Intake({ project }: { project: Project }) {
  const { status, reason, polledAtUnixMs } = project;
  const { hosting, labels } = project.setup.settings;
  const params = { path: { projectID: project.id } };
  const pause = api.useMutation("post", `${PROJECT}/pause`);
  const resume = api.useMutation("post", `${PROJECT}/resume`);
  const poll = api.useMutation("post", `${PROJECT}/poll`);
  const held = project.paused || project.blocked;
  return (
    <section className="intake stack padded fixed" aria-label="Intake">
      <div className="row wrap">
        <Status status={status} />
        <span className="strong truncate">{hosting?.repository}</span>
        {labels.map((label) => (
          <Badge key={label} icon={Tag}>
            {label}
          </Badge>
        ))}
        {polledAtUnixMs && (
          <span className="muted small">
            Polled <Ago unixMs={polledAtUnixMs} />
          </span>
        )}
        <div className="page-actions">
          {project.registered && !held && (
            <Button icon={RefreshCw} busy={poll.isPending} onClick={() => poll.mutate({ params })}>
              Poll now
            </Button>
          )}
          {held ? (
            <Button
              variant="primary"
              icon={Play}
              busy={resume.isPending}
              onClick={() => resume.mutate({ params })}
            >
              Resume
            </Button>
          ) : (
            project.registered && (
              <Button
                icon={Pause}
                title="Running attempts go on, and nothing new starts"
                busy={pause.isPending}
                onClick={() => pause.mutate({ params })}
              >
                Pause
              </Button>
            )
          )}
        </div>
      </div>
      {status === "stopped" && (
        <Notice>
          <Prose>It takes no tickets. `tutti autopilot run` starts it again.</Prose>
        </Notice>
      )}
      {reason && (
        <Notice tone={status === "failing" ? "danger" : "warning"}>
          <Prose>{reason}</Prose>
        </Notice>
      )}
    </section>
  );
}

function Attempts({ project }: { project: Project }) {
  const query = useAttempts(project.id);
  return (
    <Loaded query={query}>
      {({ pages }) =>
        pages[0]?.attempts.length ? (
          <VirtualList
            label="Attempts"
            items={pages.flatMap((page) => page.attempts)}
            keyOf={(attempt) => attempt.id}
            rowHeight={45}
            onNearEnd={query.hasNextPage && !query.isFetching ? query.fetchNextPage : undefined}
          >
            {(attempt) => <AttemptRow attempt={attempt} />}
          </VirtualList>
        ) : (
          <Empty icon={Tag} title="No ticket yet">
            Give an open ticket the label {project.setup.settings.labels.join(" and ")}.
          </Empty>
        )
      }
    </Loaded>
  );
}

function AttemptRow({ attempt }: { attempt: Schemas["AttemptSummary"] }) {
  const { progress } = attempt;
  const now = progress.status === "running" ? stepTitle(attempt.step) : progress.reason;
  return (
    <Link to="/autopilot/$id" params={{ id: attempt.id }} className="item attempt-row">
      <span className="truncate">
        <span className="muted">#{attempt.ticketNumber}</span>{" "}
        <span className="strong">{attempt.title}</span>
        {attempt.number > 1 && <span className="muted"> · try {attempt.number}</span>}
      </span>
      <span className="muted truncate wide-only">{now}</span>
      <span>
        <StandingBadge of={progress} />
      </span>
      <span className="muted wide-only">
        <Ago unixMs={attempt.createdAtUnixMs} />
      </span>
    </Link>
  );
}
