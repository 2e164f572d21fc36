/** What the user is typing. It survives a reload, and only a successful send clears it. */

import type { Schemas } from "~/api/client";
import { storedInTab } from "~/store";

type Attachment = Schemas["Attachment"];

export interface Draft {
  text: string;
  /** Sent with the text, so that sending again after a lost reply does not send twice. */
  id: string;
  /** What was on the screen when the typing began, such as the turn that it answers. */
  about?: string;
  attachments?: Attachment[];
  /** A ticket's number or address. */
  ticket?: string;
}

export const NO_DRAFT: Draft = { text: "", id: "" };

export const draftStore = (name: string) => storedInTab(`draft:${name}`, NO_DRAFT);

export function changeDraft(name: string, change: Partial<Draft>) {
  const store = draftStore(name);
  const draft = { ...store.get(), ...change, id: crypto.randomUUID() };
  store.set(draft.text || draft.ticket || draft.attachments?.length ? draft : NO_DRAFT);
}

export const writeDraft = (name: string, text: string, shown?: string) =>
  changeDraft(name, { text, about: draftStore(name).get().about ?? shown });

export const changeAttachments = (name: string, change: (before: Attachment[]) => Attachment[]) =>
  changeDraft(name, { attachments: change(draftStore(name).get().attachments ?? []) });

export const attachmentIds = ({ attachments = [] }: Pick<Draft, "attachments">) =>
  attachments.map(({ id }) => id);

export function appendToDraft(name: string, text: string) {
  const before = draftStore(name).get().text;
  writeDraft(name, before.trim() ? `${before}\n\n${text}` : text);
}

export function focusComposer() {
  const field = document.querySelector<HTMLTextAreaElement>(".composer textarea");
  field?.focus();
  field?.setSelectionRange(field.value.length, field.value.length);
}
