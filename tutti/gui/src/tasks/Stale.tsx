import { History } from "lucide-react";
import { connection } from "~/api/events";
import { useStore } from "~/store";
import { Badge } from "~/ui/Badge";
import { Elapsed } from "~/ui/Time";

interface Query<T> {
  data: T | undefined;
  error: unknown;
  dataUpdatedAt: number;
  refetch: () => unknown;
}

/** For `Loaded`: what was read before stays on the page when reading it again fails. */
export const evenIfStale = <T,>({ data, error, refetch }: Query<T>) => ({
  data,
  error: data ? null : error,
  refetch,
});

/** The age of what is shown, once it cannot be kept current. */
export function Stale({ query }: { query: Query<unknown> }) {
  const lost = useStore(connection) === "lost";
  if (!query.data || !(lost || query.error)) return null;
  return (
    <Badge tone="warning" icon={History} title="It could not be read again since then">
      Stale: <Elapsed from={query.dataUpdatedAt} /> old
    </Badge>
  );
}
