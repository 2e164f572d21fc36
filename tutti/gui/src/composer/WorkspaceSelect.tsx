import { FolderGit2 } from "lucide-react";
import type { Schemas } from "~/api/client";
import { Select } from "~/ui/Field";

export function WorkspaceSelect(props: {
  workspaces: Schemas["Workspace"][];
  value: string;
  onChange: (id: string) => void;
}) {
  const { workspaces, ...choice } = props;
  const options = workspaces.map(({ id, name, path }) => {
    const ambiguous = workspaces.some((other) => other.name === name && other.id !== id);
    return { value: id, label: ambiguous ? path : name };
  });
  return <Select label="Workspace" icon={FolderGit2} options={options} {...choice} />;
}
