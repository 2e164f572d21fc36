import { Link, useNavigate } from "@tanstack/react-router";
import { Ellipsis, History, Pencil, Trash2 } from "lucide-react";
import { useState } from "react";
import { http, type Schemas } from "~/api/client";
import { SESSION } from "~/api/sessions";
import { IconButton } from "~/ui/Button";
import { Confirm, Popover } from "~/ui/Dialog";
import { Field } from "~/ui/Field";

export function ConversationMenu({ session }: { session: Schemas["SessionView"] }) {
  const [asking, setAsking] = useState<"rename" | "delete">();
  const navigate = useNavigate();
  const params = { path: { workspaceID: session.workspaceId, sessionID: session.id } };
  const close = () => setAsking(undefined);
  return (
    <>
      <Popover
        menu
        label="Conversation"
        trigger={(opener) => (
          <IconButton icon={Ellipsis} label="More about the conversation" {...opener} />
        )}
      >
        <Link className="item" to="/history" search={{ kind: "session", id: session.id }}>
          <History /> Evidence
        </Link>
        <button type="button" className="item" onClick={() => setAsking("rename")}>
          <Pencil /> Rename
        </button>
        <button type="button" className="item" onClick={() => setAsking("delete")}>
          <Trash2 /> Delete
        </button>
      </Popover>
      {asking === "rename" && (
        <Confirm
          title="Rename the conversation"
          action="Rename"
          onConfirm={({ title }) => http.PATCH(SESSION, { params, body: { title } })}
          onClose={close}
        >
          <Field label="Title">
            <input name="title" required pattern=".*\S.*" defaultValue={session.title} />
          </Field>
        </Confirm>
      )}
      {asking === "delete" && (
        <Confirm
          title="Delete the conversation?"
          action="Delete"
          danger
          onConfirm={() => http.DELETE(SESSION, { params }).then(() => navigate({ to: "/" }))}
          onClose={close}
        >
          <p>Its messages are gone for good. Branches and commits stay in the repository.</p>
        </Confirm>
      )}
    </>
  );
}
