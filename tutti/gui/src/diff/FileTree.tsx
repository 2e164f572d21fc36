import { ChevronRight, File } from "lucide-react";
import { useMemo, useState } from "react";
import type { Schemas } from "~/api/client";
import { VirtualList } from "~/ui/VirtualList";
import { Diffstat } from "./Diffstat";

type FileChange = Schemas["FileChange"];

interface Entry {
  /** A folder's ends with a slash. */
  path: string;
  name: string;
  depth: number;
  file?: FileChange;
}

/** Git lists a folder's files together, so one pass finds each folder before its files. */
function entriesOf(files: FileChange[], closed: string[]): Entry[] {
  const entries = new Map<string, Entry>();
  for (const file of files) {
    const names = file.path.split("/");
    for (const [depth, name] of names.entries()) {
      const isFile = depth === names.length - 1;
      const path = isFile ? file.path : `${names.slice(0, depth + 1).join("/")}/`;
      entries.set(path, { path, name, depth, file: isFile ? file : undefined });
      if (closed.includes(path)) break;
    }
  }
  return [...entries.values()];
}

export function FileTree({
  files,
  onPick,
}: {
  files: FileChange[];
  onPick: (file: FileChange) => void;
}) {
  const [closed, setClosed] = useState<string[]>([]);
  const entries = useMemo(() => entriesOf(files, closed), [files, closed]);
  const toggle = (path: string) =>
    setClosed(closed.includes(path) ? closed.filter((each) => each !== path) : [...closed, path]);
  return (
    <VirtualList
      label="Files"
      className="file-tree"
      items={entries}
      keyOf={(entry) => entry.path}
      rowHeight={26}
    >
      {({ path, name, depth, file }) => (
        <button
          type="button"
          title={path}
          style={{ paddingLeft: 6 + 12 * Math.min(depth, 8) }}
          aria-expanded={file ? undefined : !closed.includes(path)}
          onClick={() => (file ? onPick(file) : toggle(path))}
        >
          {file ? <File className="muted" /> : <ChevronRight className="chevron" />}
          <span className="truncate grow">{name}</span>
          {file && <Diffstat stat={file} />}
        </button>
      )}
    </VirtualList>
  );
}
