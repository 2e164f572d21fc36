import { api } from "./client";

// No event tells of an agent that was just installed, but the user comes back from a terminal.
const ON_RETURN = { meta: { refreshOn: [] }, refetchOnWindowFocus: "always" as const };

export const useAgents = (workspaceID: string) =>
  api.useQuery(
    "get",
    "/v1/workspaces/{workspaceID}/agents",
    { params: { path: { workspaceID } } },
    ON_RETURN,
  );

export function useAgentName(workspaceId: string) {
  const agents = useAgents(workspaceId).data?.agents;
  return (id: string) => agents?.find((agent) => agent.id === id)?.name ?? id;
}

/** The models, modes and efforts of one agent. Composer and review share this cache. */
export const agentOptions = (workspaceID: string, agentID: string) =>
  api.queryOptions(
    "get",
    "/v1/workspaces/{workspaceID}/agents/{agentID}/options",
    { params: { path: { workspaceID, agentID } } },
    { ...ON_RETURN, enabled: !!agentID },
  );
