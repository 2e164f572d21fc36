import "./transcript.css";
import { Brain, Info, Waypoints } from "lucide-react";
import { Disclosure } from "~/ui/Disclosure";
import { Markdown } from "~/ui/Markdown";
import type { ChatMessage } from "./useMessages";

const WAKE_MARKER = /^<!-- TUTTI_MODE_CHECKPOINT_WAKE .*-->\s*/;

/** A message names an attached file by an id too, which is only for Tutti. */
export const withFileNames = (text: string) =>
  text.replaceAll(/\[Attached: (\S+) \(tutti-attachment:[0-9a-f]{32}\)\]/g, "Attached: $1");

/** Anything but a tool call. What Tutti told the agent is folded to its first line. */
export function Message({ message }: { message: Pick<ChatMessage, "role" | "kind" | "text"> }) {
  const { role, kind, text } = message;
  if (role === "user") return <p className="from-user">{withFileNames(text)}</p>;
  if (kind === "notice")
    return (
      <p className="remark">
        <Info />
        {text}
      </p>
    );
  if (role === "assistant" && kind !== "thought") return <Markdown>{text}</Markdown>;

  const said = text.replace(WAKE_MARKER, "").trim();
  const summary = (
    <>
      {role === "tutti" ? <Waypoints className="toned" data-tone="accent" /> : <Brain />}
      <span className="tool-name">{role === "tutti" ? "Tutti" : "Thought"}</span>
      <span className="truncate">{said.slice(0, 200).split("\n")[0]?.replaceAll("**", "")}</span>
    </>
  );
  return (
    <Disclosure summary={summary}>
      <div className="aside">
        <Markdown>{said}</Markdown>
      </div>
    </Disclosure>
  );
}
