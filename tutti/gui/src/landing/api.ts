import { api, type Schemas } from "~/api/client";

export type Result = Schemas["ResultView"];

export const RESULT = "/v1/results/{resultID}";

export const pathOf = (result: { id: string }) => ({ params: { path: { resultID: result.id } } });

export const useResult = (id: string) =>
  api.useQuery("get", RESULT, pathOf({ id }), {
    meta: { refreshOn: ["result", "issue", "task", "autopilot"] },
    // The user may commit or merge in a terminal, and come back.
    refetchOnWindowFocus: "always",
    gcTime: 0,
  });

/** The ends of a result's diff, if a sync, a fix or the user has added to the work's own. */
export function useLaterChanges(id: string) {
  const { sinceCommit, headCommit } = useResult(id).data ?? {};
  return sinceCommit && headCommit ? { oldCommit: sinceCommit, newCommit: headCommit } : undefined;
}
