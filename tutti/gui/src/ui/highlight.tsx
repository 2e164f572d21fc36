import "./markdown.css";
import { toJsxRuntime } from "hast-util-to-jsx-runtime";
import { common, createLowlight } from "lowlight";
import { memo } from "react";
import { Fragment, jsx, jsxs } from "react/jsx-runtime";

const LONGEST = 20_000;
const lowlight = createLowlight(common);

/** `language` is a name or a file's extension. Code in an unknown one stays plain. */
export const Highlighted = memo(({ code, language }: { code: string; language: string }) => {
  if (!lowlight.registered(language) || code.length > LONGEST) return code;
  return toJsxRuntime(lowlight.highlight(language, code), { Fragment, jsx, jsxs });
});
