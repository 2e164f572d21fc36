import { useMutation } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Download } from "lucide-react";
import { body, http } from "~/api/client";
import { saveFile } from "~/download";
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
      saveFile(file, "output.txt");
    },
  });
  if (!message?.artifact) return null;
  return (
    <p className="row wrap muted">
      This is a part of {bytes(message.artifact.size)}.
      <Link
        className="button"
        to="/history"
        search={{
          kind: "session",
          id: message.agentSessionId,
          pane: "artifacts",
          artifactId: `message:${message.id}`,
        }}
      >
        Read all of it
      </Link>
      <Button icon={Download} busy={download.isPending} onClick={() => download.mutate(message)}>
        Download all
      </Button>
    </p>
  );
}
