/** Evidence exactly as it is stored. */

import { Braces } from "lucide-react";
import { Disclosure } from "~/ui/Disclosure";
import { Loaded } from "~/ui/States";
import { useStored } from "../queries";
import type { Ref } from "../state";
import type { Item } from "./ItemRow";

export function Json({ value }: { value: unknown }) {
  return (
    <pre className="output" tabIndex={0}>
      {JSON.stringify(value, null, 2)}
    </pre>
  );
}

export function Stored({ selection }: { selection: Ref }) {
  const summary = (
    <>
      <Braces className="muted" />
      <span className="strong grow">Stored record</span>
    </>
  );
  return (
    <div className="evidence-stored">
      <Disclosure look="item" summary={summary}>
        <Documents selection={selection} />
      </Disclosure>
    </div>
  );
}

function Documents({ selection }: { selection: Ref }) {
  return (
    <Loaded query={useStored(selection)}>{({ documents }) => <Json value={documents} />}</Loaded>
  );
}

export function RawRow({ item }: { item: Item }) {
  if (item.kind !== "message") return null;
  const { sequence, role, kind, text } = item.message;
  const summary = (
    <>
      <code className="fixed">{sequence}</code>
      <code className="tool-name">
        {role} {kind}
      </code>
      <code className="truncate">{text.slice(0, 200)}</code>
    </>
  );
  return (
    <div className="said">
      <Disclosure summary={summary}>
        <Json value={item.message} />
      </Disclosure>
    </div>
  );
}
