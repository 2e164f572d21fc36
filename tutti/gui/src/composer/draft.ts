/** What the user is typing. It survives a reload, and only a successful send clears it. */

import { stored } from "~/store";

export interface Draft {
  text: string;
  /** Sent with the text, so that sending again after a lost reply does not send twice. */
  id: string;
}

export const NO_DRAFT: Draft = { text: "", id: "" };

export const draftStore = (name: string) => stored(`draft:${name}`, NO_DRAFT);

export function writeDraft(name: string, text: string) {
  draftStore(name).set(text ? { text, id: crypto.randomUUID() } : NO_DRAFT);
}

export function appendToDraft(name: string, text: string) {
  const before = draftStore(name).get().text;
  writeDraft(name, before.trim() ? `${before}\n\n${text}` : text);
}

export function focusComposer() {
  const field = document.querySelector<HTMLTextAreaElement>(".composer textarea");
  field?.focus();
  field?.setSelectionRange(field.value.length, field.value.length);
}
