import { api } from "~/api/client";
import { Badge } from "~/ui/Badge";
import { Prose } from "~/ui/Prose";
import { Ago } from "~/ui/Time";

const CHECK_IN_MS = 5000;

export function Workers() {
  const { data } = api.useQuery(
    "get",
    "/v1/workers",
    {},
    // A check-in, or the lack of one, causes no event.
    { refetchInterval: (query) => (query.state.data?.configured ? CHECK_IN_MS : false) },
  );
  if (!data?.configured) return null;
  return (
    <section className="evidence-workers" aria-label="Workers">
      {data.problem && <Prose>{data.problem}</Prose>}
      {data.workers.length === 0 && <p>No worker has checked in.</p>}
      <ul>
        {data.workers.map((worker) => (
          <li key={worker.name}>
            <strong>{worker.name}</strong>{" "}
            <Badge tone={worker.state === "ready" ? "success" : "warning"}>{worker.state}</Badge>
            <p className="muted">
              {worker.busySlots} of {worker.slots} slots · {worker.agents.join(", ") || "no agent"}{" "}
              · last contact <Ago unixMs={worker.lastContactUnixMs} />
            </p>
            {worker.state === "refused" && <Prose>{worker.problem}</Prose>}
          </li>
        ))}
        {data.waiting.map(({ id, reason }) => (
          <li key={id + reason}>
            <p>
              <code>{id}</code> <Prose>{reason}</Prose>
            </p>
          </li>
        ))}
      </ul>
    </section>
  );
}
