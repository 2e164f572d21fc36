/** Syntax colours. The grammars are large, so they load when code is first shown. */

import "./markdown.css";
import { toJsxRuntime } from "hast-util-to-jsx-runtime";
import type { createLowlight } from "lowlight";
import { memo } from "react";
import { Fragment, jsx, jsxs } from "react/jsx-runtime";
import { createStore, useStore } from "~/store";

const LONGEST = 20_000;
const highlighter = createStore<ReturnType<typeof createLowlight> | null>(null);

import("./grammars").then((grammars) => highlighter.set(grammars.lowlight));

/** `language` is a name or a file's extension. Code in an unknown one stays plain. */
export const Highlighted = memo(({ code, language }: { code: string; language: string }) => {
  const lowlight = useStore(highlighter);
  if (!lowlight?.registered(language) || code.length > LONGEST) return code;
  return toJsxRuntime(lowlight.highlight(language, code), { Fragment, jsx, jsxs });
});
