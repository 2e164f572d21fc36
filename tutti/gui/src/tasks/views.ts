import { oneOf } from "~/shell/search";

const VIEWS = ["result", "changes", "conversation"] as const;

export type View = (typeof VIEWS)[number];

export const parseView = (search: Record<string, unknown>): { view?: View } => ({
  view: oneOf(VIEWS, search.view),
});
