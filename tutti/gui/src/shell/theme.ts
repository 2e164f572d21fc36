import { stored } from "~/store";

export const theme = stored<"system" | "light" | "dark">("theme", "system");

export function followTheme() {
  const apply = () => document.documentElement.setAttribute("data-theme", theme.get());
  theme.subscribe(apply);
  apply();
}
