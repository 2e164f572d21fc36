import { useMutation } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { body, http } from "~/api/client";
import { bytes } from "~/format";
import { Button } from "~/ui/Button";
import type { ChatMessage } from "./useMessages";

/** The way to the whole of a message of which only a part is stored. */
export function LongMessage({
  workspaceId,
  message,
}: {
  workspaceId: string;
  message?: ChatMessage;
}) {
  const download = useMutation({
    async mutationFn({ agentSessionId: sessionID, id: messageID }: ChatMessage) {
      const file = await body(
        http.GET(
          "/v1/workspaces/{workspaceID}/agent-sessions/{sessionID}/messages/{messageID}/artifact",
          { params: { path: { workspaceID: workspaceId, sessionID, messageID } }, parseAs: "blob" },
        ),
      );
      // A plain link could not carry the token.
      const href = URL.createObjectURL(file);
      Object.assign(document.createElement("a"), { href, download: "output.txt" }).click();
      URL.revokeObjectURL(href);
    },
  });
  if (!message?.artifact) return null;
  return (
    <p className="row wrap muted">
      This is a part of {bytes(message.artifact.size)}.
      <Button icon={Download} busy={download.isPending} onClick={() => download.mutate(message)}>
        Download all
      </Button>
    </p>
  );
}
