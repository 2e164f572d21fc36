/** The operator's token. A cookie would also go to every other port of this machine. */

import { stored } from "~/store";

export const token = stored("token", "");

export async function signInFromLink() {
  const code = new URLSearchParams(location.search).get("code");
  if (!code) return;
  history.replaceState(null, "", `/${location.hash}`);
  const headers = { Authorization: `Bearer ${encodeURIComponent(code)}` };
  const reply = await fetch("/v1/gui/sign-in", { method: "POST", headers });
  if (reply.ok) token.set((await reply.json()).token);
}
