import "./composer.css";
import { useMutation } from "@tanstack/react-query";
import { ArrowUp, Paperclip, Square, Ticket, Waypoints } from "lucide-react";
import {
  type ClipboardEvent,
  type DragEvent,
  type KeyboardEvent,
  type ReactNode,
  useRef,
} from "react";
import { useStore } from "~/store";
import { Button, IconButton } from "~/ui/Button";
import { Attachments, useAttach } from "./Attachments";
import { changeDraft, type Draft, draftStore, NO_DRAFT, writeDraft } from "./draft";

interface Props {
  /** The draft is kept under this name. */
  name: string;
  /** What a draft that begins now answers. */
  about?: string;
  placeholder: string;
  send: (draft: Draft & { guidance: boolean }) => Promise<unknown>;
  /** The user typed `/tutti`. Without it, that is text like any other. */
  onTutti?: () => void;
  /** Given while a turn runs. */
  stop?: () => void;
  /** Nothing can be queued: every message goes into the running turn. */
  guidesOnly?: boolean;
  /** It starts work, which a ticket can describe. */
  takesTicket?: boolean;
  disabled?: boolean;
  autoFocus?: boolean;
  /** The mode's badge and the agent's settings. */
  children?: ReactNode;
}

const COMMAND = "/tutti";
const TYPED_COMMAND = /^\s*\/tutti\s+/i;

export function Composer({ name, onTutti, stop, guidesOnly = false, ...props }: Props) {
  const store = draftStore(name);
  const draft = useStore(store);
  const send = useMutation({
    mutationFn: props.send,
    onSuccess(_, sent) {
      if (store.get().id === sent.id) store.set(NO_DRAFT);
    },
  });
  const suggesting = !!onTutti && !!draft.text && COMMAND.startsWith(draft.text.toLowerCase());
  const attach = useAttach(name);
  const picker = useRef<HTMLInputElement>(null);
  const said = !!(draft.text.trim() || draft.ticket?.trim());
  const ready = said && !props.disabled && !send.isPending && !attach.isPending;

  function take(event: ClipboardEvent | DragEvent, { files }: DataTransfer) {
    if (guidesOnly || !files.length) return;
    event.preventDefault();
    attach.mutate([...files]);
  }

  function onPaste(event: ClipboardEvent) {
    // Text from a spreadsheet or a document comes with a picture of itself.
    const { types } = event.clipboardData;
    if (!(types.includes("text/plain") && types.includes("text/html")))
      take(event, event.clipboardData);
  }

  function write(text: string) {
    const isCommand = onTutti && TYPED_COMMAND.test(text);
    if (isCommand) onTutti();
    writeDraft(name, isCommand ? text.replace(TYPED_COMMAND, "") : text, props.about);
  }

  function submit(guidance: boolean) {
    if (suggesting) write(`${COMMAND} `);
    else if (ready) send.mutate({ ...draft, guidance: guidance || guidesOnly });
  }

  function onKeyDown(event: KeyboardEvent) {
    const onPhone = matchMedia("(pointer: coarse)").matches;
    const enter = event.key === "Enter" && !onPhone && !event.nativeEvent.isComposing;
    if (event.shiftKey || !(enter || (suggesting && event.key === "Tab"))) return;
    event.preventDefault();
    submit(!!stop && (event.ctrlKey || event.metaKey));
  }

  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the keyboard has a button for the same
    <div
      className="composer"
      onPaste={onPaste}
      onDrop={(event) => take(event, event.dataTransfer)}
      onDragOver={(event) => event.dataTransfer.types.includes("Files") && event.preventDefault()}
    >
      {suggesting && (
        <button type="button" className="item suggestion" onClick={() => submit(false)}>
          <Waypoints className="toned" data-tone="accent" />
          <code className="fixed">{COMMAND}</code>
          <span className="muted truncate grow">Plan first, and run what you approve</span>
          <kbd>Enter</kbd>
        </button>
      )}
      <textarea
        aria-label="Message"
        placeholder={props.placeholder}
        rows={2}
        // biome-ignore lint/a11y/noAutofocus: typing a goal is what the page is for
        autoFocus={props.autoFocus}
        value={draft.text}
        onChange={(event) => write(event.target.value)}
        onKeyDown={onKeyDown}
      />
      <Attachments draft={name} files={draft.attachments ?? []} />
      <div className="composer-bar">
        <div className="composer-settings">
          {props.children}
          {props.takesTicket && (
            <label className="ticket">
              <Ticket />
              <input
                aria-label="Ticket"
                title="A ticket's number or address. Its text and its members' comments go along."
                placeholder="Ticket"
                spellCheck={false}
                value={draft.ticket ?? ""}
                onChange={(event) => changeDraft(name, { ticket: event.target.value })}
                onKeyDown={onKeyDown}
              />
            </label>
          )}
        </div>
        {!guidesOnly && (
          <>
            <input
              ref={picker}
              type="file"
              multiple
              hidden
              onChange={({ target }) => {
                attach.mutate([...(target.files ?? [])]);
                target.value = "";
              }}
            />
            <IconButton
              icon={Paperclip}
              label="Attach files"
              busy={attach.isPending}
              onClick={() => picker.current?.click()}
            />
          </>
        )}
        {stop && ready && !guidesOnly && !draft.attachments?.length && (
          <Button title="Send it into the running turn (Ctrl+Enter)" onClick={() => submit(true)}>
            Guide now
          </Button>
        )}
        {stop && <IconButton variant={undefined} icon={Square} label="Stop" onClick={stop} />}
        <IconButton
          variant="primary"
          icon={ArrowUp}
          label={stop && !guidesOnly ? "Queue for the next turn" : "Send"}
          busy={send.isPending}
          disabled={!ready}
          onClick={() => submit(false)}
        />
      </div>
    </div>
  );
}
