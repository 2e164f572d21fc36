import { api, type Schemas } from "./client";

export type InboxItem = Schemas["InboxItem"];

export const useInbox = () =>
  api.useQuery("get", "/v1/inbox", {}, { select: (inbox) => inbox.items });
