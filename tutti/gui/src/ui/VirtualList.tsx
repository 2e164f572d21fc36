import "./lists.css";
import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDown } from "lucide-react";
import {
  type ReactNode,
  type Ref,
  useCallback,
  useEffect,
  useImperativeHandle,
  useRef,
  useState,
} from "react";
import { classes } from "~/format";
import { Button } from "./Button";
import { useFollowing } from "./useFollowing";

export interface ListHandle {
  follow: () => void;
  scrollTo: (index: number, align?: "start" | "end" | "auto") => void;
}

interface Props<T> {
  label: string;
  items: readonly T[];
  keyOf: (item: T) => string;
  /** A guess at a row's height. Rows are measured once they show. */
  rowHeight: number;
  children: (item: T, index: number) => ReactNode;
  /** Called while the last rows, or the first, are in view. Pass it only when a page can load. */
  onNearEnd?: () => unknown;
  onNearStart?: () => unknown;
  /** Starts at the end and stays there as rows come, until the reader scrolls away. */
  follow?: boolean;
  /** The row to show first. Such a list does not follow. */
  startsAt?: number;
  /** It opens where the reader last left the list of this name. By default, that is its label. */
  keepsPlace?: string;
  overscan?: number;
  className?: string;
  ref?: Ref<ListHandle>;
}

const NEAR = 5;

/** The key of the first row in view, by list. */
const places = new Map<string, string>();

/** Fills its flex parent and scrolls. Only the rows in view exist in the page. */
export function VirtualList<T>(props: Props<T>) {
  const { items, keyOf, onNearEnd, onNearStart } = props;
  const { keepsPlace = props.follow ? "" : props.label } = props;
  const [startsAt] = useState(() => {
    const left = items.findIndex((item) => keyOf(item) === places.get(keepsPlace));
    return props.startsAt ?? (left > 0 ? left : undefined);
  });
  const [atTop, setAtTop] = useState(true);
  const follow = props.follow && startsAt === undefined;
  const scroller = useRef<HTMLElement>(null);
  const list = useVirtualizer({
    count: items.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => props.rowHeight,
    getItemKey: useCallback((index: number) => keyOf(items[index] as T), [items, keyOf]),
    overscan: props.overscan ?? 8,
    // At its very top a list shows what arrives. Anywhere else, its rows stay where they are.
    anchorTo: follow || !atTop ? "end" : "start",
    // The library keeps the place when earlier rows come. `useFollowing` keeps the end.
    scrollEndThreshold: -1,
  });
  const following = useFollowing(scroller, !!follow);
  useImperativeHandle(props.ref, () => ({
    follow: following.resume,
    scrollTo: (index, align = "auto") => list.scrollToIndex(index, { align }),
  }));
  useEffect(() => {
    if (startsAt !== undefined) list.scrollToIndex(startsAt, { align: "start" });
  }, [list, startsAt]);

  const rows = list.getVirtualItems();
  const nearEnd = (rows.at(-1)?.index ?? -Infinity) >= items.length - NEAR;
  // A list that follows is at its start for a moment, before it has jumped to its end.
  const nearStart = (!follow || following.left) && (rows[0]?.index ?? Infinity) < NEAR;
  useEffect(() => {
    if (nearEnd) onNearEnd?.();
  }, [nearEnd, onNearEnd]);
  useEffect(() => {
    if (nearStart) onNearStart?.();
  }, [nearStart, onNearStart]);

  return (
    <section
      ref={scroller}
      className={classes("virtual", props.className)}
      aria-label={props.label}
      tabIndex={0}
      onScroll={({ currentTarget: { scrollTop } }) => {
        setAtTop(scrollTop < 1);
        const first = scrollTop < 1 ? "" : list.getVirtualItemForOffset(scrollTop + 1)?.key;
        if (keepsPlace) places.set(keepsPlace, `${first}`);
      }}
    >
      <ul style={{ height: list.getTotalSize() }}>
        {rows.map(({ key, index, start }) => (
          <li key={key} ref={list.measureElement} data-index={index} style={{ top: start }}>
            {props.children(items[index] as T, index)}
          </li>
        ))}
      </ul>
      {following.left && (
        <div className="to-latest">
          <Button icon={ArrowDown} onClick={following.resume}>
            Latest
          </Button>
        </div>
      )}
    </section>
  );
}
