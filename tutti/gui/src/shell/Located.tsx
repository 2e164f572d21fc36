import type { ReactNode } from "react";
import { api, type Schemas } from "~/api/client";
import { Page } from "~/ui/Page";
import { Loaded } from "~/ui/States";
import { NotFound } from "./Shell";

interface Props {
  kind: "issue" | "session" | "task";
  /** A whole id, or a prefix that only one has. */
  id: string;
  children: (match: Schemas["Match"]) => ReactNode;
}

/** Finds the workspace, so that an address needs only the id. */
export function Located({ kind, id, children }: Props) {
  const query = api.useQuery(
    "get",
    "/v1/lookup",
    { params: { query: { kind, prefix: id } } },
    { meta: { refreshOn: [] } },
  );
  const [match, ...others] = query.data?.matches ?? [];
  if (query.data) return match && !others.length ? children(match) : <NotFound />;
  return (
    <Page title="Loading" layout="full">
      <Loaded query={query}>{() => null}</Loaded>
    </Page>
  );
}
