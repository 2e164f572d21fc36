import "./markdown.css";
import { CatchBoundary } from "@tanstack/react-router";
import { Image, Square, SquareCheck } from "lucide-react";
import { memo, type ReactNode } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { CopyButton } from "./Button";
import { Highlighted } from "./highlight";

/** Only a whole web address is a link. A path would lead into this app, or to the daemon. */
export function Anchor({ href, children }: { href?: string; children: ReactNode }) {
  if (!href || !/^(https?:\/\/|mailto:)/i.test(href)) return <span title={href}>{children}</span>;
  return (
    <a className="link" href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

export function CodeBlock({ code, language = "" }: { code: string; language?: string }) {
  return (
    <div className="code-block">
      <pre tabIndex={0}>
        <Highlighted code={code} language={language} />
      </pre>
      <CopyButton text={code} />
    </div>
  );
}

const COMPONENTS: Components = {
  a: ({ href, children }) => <Anchor href={href}>{children}</Anchor>,
  // Loading an image would tell its server whatever the agent put in the address.
  img: ({ src, alt }) => (
    <Anchor href={src}>
      <Image /> {alt || "Image"}
    </Anchor>
  ),
  input: ({ checked }) =>
    checked ? (
      <SquareCheck role="img" aria-label="Done" />
    ) : (
      <Square role="img" aria-label="Open" />
    ),
  pre({ node }) {
    const [code] = node?.children ?? [];
    if (code?.type !== "element") return null;
    const text = code.children.map((child) => ("value" in child ? child.value : "")).join("");
    const language = `${code.properties.className ?? ""}`.replace("language-", "");
    return <CodeBlock code={text.replace(/\n$/, "")} language={language} />;
  },
  table: ({ children }) => (
    <div className="scroll" tabIndex={0}>
      <table>{children}</table>
    </div>
  ),
};

/** Text from an agent or a ticket. HTML in it shows as typed. */
export const Markdown = memo(({ children }: { children: string }) => (
  <div className="markdown">
    {/* Thousands of nested quotes overflow the parser's stack, which must not cost the page. */}
    <CatchBoundary
      getResetKey={() => children}
      errorComponent={() => <p className="prewrap">{children}</p>}
    >
      <ReactMarkdown remarkPlugins={[remarkGfm]} components={COMPONENTS}>
        {children}
      </ReactMarkdown>
    </CatchBoundary>
  </div>
));
