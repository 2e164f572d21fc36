import { useSyncExternalStore } from "react";

const sideBySide = matchMedia("(width >= 1100px)");

function watch(listener: () => void) {
  sideBySide.addEventListener("change", listener);
  return () => sideBySide.removeEventListener("change", listener);
}

/** Whether two panes fit beside the sidebar. */
export const useSideBySide = () => useSyncExternalStore(watch, () => sideBySide.matches);
