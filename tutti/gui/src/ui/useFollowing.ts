import { type RefObject, useLayoutEffect, useRef, useState } from "react";

const SLACK = 24;

/** Keeps a scroller at its end while its content or its own size changes, until the reader leaves. */
export function useFollowing(scroller: RefObject<HTMLElement | null>, enabled: boolean) {
  const following = useRef(true);
  const [left, setLeft] = useState(false);

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!enabled || !element?.firstElementChild) return;
    let top = 0;
    const note = (wanted: boolean) => {
      const atEnd = element.scrollHeight - element.scrollTop - element.clientHeight < SLACK;
      following.current = wanted || atEnd;
      top = element.scrollTop;
      setLeft(!following.current);
    };
    const scrolled = () => note(following.current && element.scrollTop >= top);
    // What the reader unfolds should stay where it is.
    const clicked = ({ target }: Event) => {
      if ((target as Element).closest("[aria-expanded=false]")) following.current = false;
    };
    const resized = new ResizeObserver(() => {
      if (following.current) element.scrollTop = element.scrollHeight;
      note(following.current);
    });
    resized.observe(element);
    resized.observe(element.firstElementChild);
    const listening = new AbortController();
    element.addEventListener("scroll", scrolled, { signal: listening.signal });
    element.addEventListener("click", clicked, { signal: listening.signal });
    return () => {
      resized.disconnect();
      listening.abort();
    };
  }, [scroller, enabled]);

  function resume() {
    following.current = true;
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  }

  return { left, resume };
}
