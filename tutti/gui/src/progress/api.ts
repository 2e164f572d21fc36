/** How work stands, and what can be done about it. The daemon decides both. */

import type { LinkProps } from "@tanstack/react-router";
import { api, body, http, type Schemas } from "~/api/client";

export type Progress = Schemas["Progress"];
export type Wait = Schemas["Wait"];
export type Action = Schemas["Action"];
export type Subject = Progress["subject"];

/** The wait or the progress that offers an action. */
export type Offerer = { subject: Subject; id?: string };

export const useProgress = (kind: Subject["kind"], id: string) =>
  api.useQuery("get", "/v1/progress/{kind}/{id}", { params: { path: { kind, id } } });

/** The daemon refuses it if what was on the screen is over. */
export const take = (offerer: Offerer, action: Action, text = "") =>
  body(
    http.POST("/v1/actions", {
      body: {
        shownWith: offerer.subject,
        waitId: offerer.id,
        kind: action.kind,
        subject: action.subject,
        arguments: action.arguments,
        text,
      },
    }),
  );

export function pageOf({ kind, id }: Subject, more: Action["arguments"] = {}): LinkProps {
  const named = (name: string) => more[name] as string | undefined;
  switch (kind) {
    case "session":
      return { to: "/conversations/$id", params: { id } };
    case "plan":
      return {
        to: "/conversations/$id",
        params: { id: named("sessionId") ?? "" },
        search: { plan: id },
      };
    case "execution":
      return { to: "/issues/$id", params: { id }, search: { task: named("taskId") } };
    case "task":
      return { to: "/tasks/$id", params: { id } };
    case "attempt":
      return { to: "/autopilot/$id", params: { id } };
    case "project":
      return { to: "/autopilot", search: { project: id } };
    case "result":
      return { to: "/" };
  }
}
