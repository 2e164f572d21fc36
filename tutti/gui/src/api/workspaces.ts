import { api } from "./client";

export const useWorkspaces = () =>
  api.useQuery(
    "get",
    "/v1/workspaces",
    { params: { query: { limit: 500 } } },
    {
      select: (page) => page.workspaces,
      meta: { refreshOn: ["evidence"] },
      refetchOnWindowFocus: "always",
    },
  );

export const useWorkspace = (id: string) => useWorkspaces().data?.find((each) => each.id === id);
