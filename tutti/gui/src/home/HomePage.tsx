import { useWorkspaces } from "~/api/workspaces";
import { Page, Section } from "~/ui/Page";
import { Loaded } from "~/ui/States";

export function HomePage() {
  return (
    <Page title="Home">
      <Section title="Workspaces">
        <Loaded query={useWorkspaces()}>
          {(workspaces) => (
            <ul className="card divided">
              {workspaces.map(({ id, name, path }) => (
                <li key={id} className="item">
                  <span className="strong">{name}</span>
                  <span className="muted truncate">{path}</span>
                </li>
              ))}
            </ul>
          )}
        </Loaded>
      </Section>
    </Page>
  );
}
