import "./home.css";
import { useNavigate, useSearch } from "@tanstack/react-router";
import { FolderGit2, FolderPlus } from "lucide-react";
import { useEffect, useState } from "react";
import { body, http, type Schemas } from "~/api/client";
import { useInbox } from "~/api/inbox";
import { useWorkspaces } from "~/api/workspaces";
import { WorkspaceSelect } from "~/composer/WorkspaceSelect";
import { Need } from "~/inbox/Need";
import { useStored } from "~/store";
import { Button, IconButton } from "~/ui/Button";
import { Confirm } from "~/ui/Dialog";
import { Field } from "~/ui/Field";
import { Page, Section } from "~/ui/Page";
import { Empty, Loaded } from "~/ui/States";
import { Activity } from "./Activity";
import { NewConversation } from "./NewConversation";

const NEEDS_AT_A_TIME = 100;

export function HomePage() {
  return (
    <Page title="Home">
      <Loaded query={useWorkspaces()}>
        {(workspaces) => (
          <>
            <Start workspaces={workspaces} />
            {workspaces.length > 0 && (
              <>
                <NeedsYou />
                <Activity />
              </>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Start({ workspaces }: { workspaces: Schemas["Workspace"][] }) {
  const [adding, setAdding] = useState(false);
  const [last, setLast] = useStored("workspace", "");
  const named = useSearch({ from: "/" }).workspace;
  useEffect(() => {
    if (named) setLast(named);
  }, [named, setLast]);
  const navigate = useNavigate();
  const choose = (workspace: string) => navigate({ to: "/", search: { workspace }, replace: true });
  const chosen = workspaces.find(({ id }) => id === (named ?? last)) ?? workspaces[0];

  async function add({ path = "" }) {
    const { workspace } = await body(http.POST("/v1/workspaces", { body: { path: path.trim() } }));
    await choose(workspace.id);
  }

  return (
    <>
      {chosen ? (
        <NewConversation workspaceId={chosen.id}>
          <WorkspaceSelect workspaces={workspaces} value={chosen.id} onChange={choose} />
          <IconButton icon={FolderPlus} label="Add a workspace" onClick={() => setAdding(true)} />
        </NewConversation>
      ) : (
        <Empty
          icon={FolderGit2}
          title="Start with a workspace"
          action={
            <Button variant="primary" icon={FolderPlus} onClick={() => setAdding(true)}>
              Add a workspace
            </Button>
          }
        >
          A workspace is a folder that agents work on, usually a Git repository. Add one here, or
          run <code>tutti open</code> inside it.
        </Empty>
      )}
      {adding && (
        <Confirm
          title="Add a workspace"
          action="Add"
          onConfirm={add}
          onClose={() => setAdding(false)}
        >
          <Field label="Folder" hint="Its whole path, on the machine where Tutti runs.">
            <input name="path" required placeholder="/path/to/repository" spellCheck={false} />
          </Field>
        </Confirm>
      )}
    </>
  );
}

function NeedsYou() {
  const inbox = useInbox();
  const [shown, setShown] = useState(NEEDS_AT_A_TIME);
  return (
    <Section title="Needs you" count={inbox.data?.length}>
      <Loaded query={inbox}>
        {(items) =>
          items.length ? (
            <ul className="card divided">
              {items.slice(0, shown).map((item) => (
                <li key={item.id}>
                  <Need item={item} />
                </li>
              ))}
              {items.length > shown && (
                <li className="item">
                  <Button onClick={() => setShown(shown + NEEDS_AT_A_TIME)}>
                    Show more of the other {items.length - shown}
                  </Button>
                </li>
              )}
            </ul>
          ) : (
            <p className="nothing">
              Nothing waits for you. Plans, permission requests and questions come here.
            </p>
          )
        }
      </Loaded>
    </Section>
  );
}
