import { api, type Schemas } from "~/api/client";
import { words } from "~/format";

export const PROJECT = "/v1/autopilot/projects/{projectID}";
export const ATTEMPT = "/v1/autopilot/attempts/{attemptID}";

export type Project = Schemas["AutopilotProject"];
export type Attempt = Schemas["Attempt"];

export const stepTitle = (name: string) => words(name.replaceAll("-", " "));

const meta = { refreshOn: ["autopilot", "evidence"] };
const POLLS_MS = 15_000;

export const useProjects = () =>
  api.useQuery(
    "get",
    "/v1/autopilot/projects",
    {},
    // A poll that finds nothing causes no event.
    { select: (list) => list.projects, meta, refetchInterval: POLLS_MS },
  );

export const useAttempts = (projectId: string) =>
  api.useInfiniteQuery(
    "get",
    "/v1/autopilot/attempts",
    { params: { query: { projectId, limit: 40 } } },
    { initialPageParam: "", getNextPageParam: (page) => page.nextCursor, meta },
  );

export const useAttempt = (attemptID: string) =>
  api.useQuery("get", ATTEMPT, { params: { path: { attemptID } } }, { meta });
