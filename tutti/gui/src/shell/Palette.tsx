import { keepPreviousData } from "@tanstack/react-query";
import { type LinkProps, useNavigate } from "@tanstack/react-router";
import { type LucideIcon, MessageSquare, SquareKanban } from "lucide-react";
import { type KeyboardEvent, useEffect, useState } from "react";
import { api } from "~/api/client";
import { useConversations } from "~/api/sessions";
import { useStore } from "~/store";
import { Dialog } from "~/ui/Dialog";
import { DESTINATIONS, drawerOpen, paletteOpen } from "./navigation";

const EACH = 5;

interface Hit {
  kind: string;
  label: string;
  icon: LucideIcon;
  link: LinkProps;
}

/** Ctrl+K or ⌘K leads to any page, conversation or Issue by its name. */
export function Palette() {
  useEffect(() => {
    function toggle(event: globalThis.KeyboardEvent) {
      if (event.key !== "k" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      paletteOpen.set(!paletteOpen.get());
    }
    addEventListener("keydown", toggle);
    return () => removeEventListener("keydown", toggle);
  }, []);
  return useStore(paletteOpen) && <Finder />;
}

function useHits(searchQuery: string): Hit[] {
  const sessions = useConversations(searchQuery, EACH).data?.sessions ?? [];
  const issues = api.useQuery(
    "get",
    "/v1/issues",
    { params: { query: { searchQuery, limit: EACH } } },
    { meta: { refreshOn: ["issue"] }, placeholderData: keepPreviousData },
  );
  const hits: Hit[] = [
    ...DESTINATIONS.map(({ to, ...page }) => ({ ...page, kind: "Page", link: { to } })),
    ...sessions.map(
      ({ id, title }): Hit => ({
        kind: "Conversation",
        label: title,
        icon: MessageSquare,
        link: { to: "/conversations/$id", params: { id } },
      }),
    ),
    ...(issues.data?.issues ?? []).map(
      ({ issueId: id, title }): Hit => ({
        kind: "Issue",
        label: title,
        icon: SquareKanban,
        link: { to: "/issues/$id", params: { id } },
      }),
    ),
  ];
  // While a reply is on its way, the hits of the last search still show.
  return hits.filter((hit) => hit.label.toLowerCase().includes(searchQuery.toLowerCase()));
}

function Finder() {
  const [search, setSearch] = useState("");
  const [at, setAt] = useState(0);
  const hits = useHits(search.trim());
  const navigate = useNavigate();

  function go(hit?: Hit) {
    if (!hit) return;
    paletteOpen.set(false);
    drawerOpen.set(false);
    navigate(hit.link);
  }

  function onKeyDown(event: KeyboardEvent) {
    const step = { ArrowDown: 1, ArrowUp: hits.length - 1 }[event.key];
    if (event.key === "Enter") go(hits[at]);
    else if (step) setAt((at + step) % (hits.length || 1));
    else return;
    event.preventDefault();
  }

  return (
    <Dialog label="Search" className="dialog palette" onClose={() => paletteOpen.set(false)}>
      <input
        role="combobox"
        aria-label="Search"
        aria-expanded={hits.length > 0}
        aria-controls="hits"
        aria-activedescendant={hits[at] && `hit-${at}`}
        placeholder="Go to a page, conversation or Issue"
        maxLength={500}
        onKeyDown={onKeyDown}
        onChange={(event) => {
          setSearch(event.target.value);
          setAt(0);
        }}
      />
      <div id="hits" role="listbox" aria-label="Results" hidden={!hits.length}>
        {[...hits.entries()].map(([index, hit]) => (
          <button
            key={index}
            id={`hit-${index}`}
            type="button"
            role="option"
            className="item"
            tabIndex={-1}
            aria-selected={index === at}
            onClick={() => go(hit)}
          >
            <hit.icon className="muted" />
            <span className="truncate grow">{hit.label}</span>
            <span className="muted small fixed">{hit.kind}</span>
          </button>
        ))}
      </div>
      {!hits.length && <p className="padded muted">Nothing has that name.</p>}
    </Dialog>
  );
}
