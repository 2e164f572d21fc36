import { ChevronDown, Folder, Search } from "lucide-react";
import { useEffect, useEffectEvent, useState } from "react";
import { useWorkspaces } from "~/api/workspaces";
import { count } from "~/format";
import { Button } from "~/ui/Button";
import { Popover } from "~/ui/Dialog";
import { Select } from "~/ui/Field";
import { keysOf, SOURCES, STATUSES, type Status, useChange, useView, type View } from "./state";

const TYPING_MS = 200;
const LIVE: Status[] = ["queued", "running", "waiting", "stale"];

/** Another filter makes another list, which starts at its newest. */
function useFilter() {
  const change = useChange();
  return (filter: View, replace = false) => change({ ...filter, listCursor: undefined }, replace);
}

export function ProjectFilter() {
  const filter = useFilter();
  const workspaces = useWorkspaces().data ?? [];
  return (
    <Select
      label="Workspace"
      quiet
      icon={Folder}
      value={useView().project ?? ""}
      options={[
        { value: "", label: "All workspaces" },
        ...workspaces.map(({ id, name }) => ({ value: id, label: name })),
      ]}
      onChange={(project) => filter({ project })}
    />
  );
}

export function Filters(props: { counts?: Record<string, number>; liveOnly: boolean }) {
  const { counts } = props;
  const { statuses, sources, query } = useView();
  const filter = useFilter();
  const offered = props.liveOnly ? LIVE : keysOf(STATUSES);
  const shown = offered.filter((status) => statuses?.includes(status) ?? true);
  const total = counts && shown.reduce((sum, status) => sum + (counts[status] ?? 0), 0);
  return (
    <div className="evidence-filters">
      <SearchBox />
      <div className="row tight">
        <Choices
          label="Status"
          names={STATUSES}
          offered={offered}
          chosen={statuses}
          counts={query ? undefined : counts}
          onChange={(statuses) => filter({ statuses })}
        />
        <Choices
          label="Source"
          names={SOURCES}
          offered={keysOf(SOURCES)}
          chosen={sources}
          onChange={(sources) => filter({ sources })}
        />
        <span className="evidence-total muted small truncate">
          {!query && total !== undefined && count(total, "record")}
        </span>
      </div>
    </div>
  );
}

function SearchBox() {
  const { query = "" } = useView();
  const filter = useFilter();
  const [typed, setTyped] = useState<string>();
  // A search is one step back, however many letters it took.
  const search = useEffectEvent(async (words: string) => {
    await filter({ query: words }, !!query && !!words);
    setTyped((now) => (now === words ? undefined : now));
  });
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => search(typed), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <label className="evidence-search">
      <Search className="muted" />
      <input
        type="search"
        aria-label="Search titles and messages"
        placeholder="Search titles and messages"
        maxLength={500}
        value={typed ?? query}
        onChange={(event) => setTyped(event.target.value)}
      />
    </label>
  );
}

function Choices<T extends string>(props: {
  label: string;
  names: Record<T, string>;
  offered: T[];
  chosen?: T[];
  counts?: Record<string, number>;
  onChange: (chosen: T[] | undefined) => void;
}) {
  const { label, names, chosen = [] } = props;
  function toggle(name: T) {
    const next = chosen.includes(name) ? chosen.filter((each) => each !== name) : [...chosen, name];
    props.onChange(next.length ? next : undefined);
  }
  const [first, ...more] = chosen;
  return (
    <Popover
      label={label}
      trigger={(opens) => (
        <Button variant="ghost" className="evidence-choice" data-set={!!first} {...opens}>
          <span className={first && "unseen"}>{label}</span>
          {first && names[first] + (more.length ? ` +${more.length}` : "")}
          <ChevronDown className="muted" />
        </Button>
      )}
    >
      <div className="evidence-choices">
        {[...new Set([...props.offered, ...chosen])].map((name) => (
          <label key={name} className="row">
            <input type="checkbox" checked={chosen.includes(name)} onChange={() => toggle(name)} />
            <span className="grow">{names[name]}</span>
            <span className="muted small">{props.counts?.[name]?.toLocaleString("en")}</span>
          </label>
        ))}
      </div>
    </Popover>
  );
}
