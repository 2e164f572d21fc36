import { createPatch } from "diff";
import type { Schemas } from "~/api/client";
import { Patch } from "~/diff/Patch";
import { Badge, type Tone } from "~/ui/Badge";
import { Disclosure } from "~/ui/Disclosure";
import { Section } from "~/ui/Page";

type Document = Schemas["PlanDocument"];

interface Change {
  tone: Tone;
  verb: string;
  subject: string;
  /** The same part of each revision, as text. */
  texts: [string, string];
}

/** One line for each value, and whole paragraphs as they are, which is what a diff reads best. */
function asText(part: object | undefined): string {
  return Object.entries(part ?? {})
    .filter(([, value]) => `${value}`)
    .map(([key, value]) => `${key}: ${typeof value === "string" ? value : JSON.stringify(value)}\n`)
    .join("");
}

function changesOf(before: Document, after: Document): Change[] {
  const changed = { tone: "info", verb: "Changed" } as const;
  const settings = ({ tasks, markdownBody, ...rest }: Document) => asText(rest);
  const [old, current] = [before, after].map(
    ({ tasks }) => new Map(tasks.map((task) => [task.id, task])),
  );
  const tasks = [...after.tasks, ...before.tasks.filter(({ id }) => !current?.has(id))].map(
    ({ id, title }): Change => {
      const texts: Change["texts"] = [asText(old?.get(id)), asText(current?.get(id))];
      if (!texts[0]) return { tone: "success", verb: "Added", subject: title, texts };
      return {
        ...(texts[1] ? changed : { tone: "danger", verb: "Removed" }),
        subject: title,
        texts,
      };
    },
  );
  const all: Change[] = [
    ...tasks,
    { ...changed, subject: "The narrative", texts: [before.markdownBody, after.markdownBody] },
    {
      ...changed,
      subject: "The title, or how it runs",
      texts: [settings(before), settings(after)],
    },
  ];
  return all.filter(({ texts }) => texts[0] !== texts[1]);
}

interface Props {
  before: Document;
  after: Document;
  since: number;
  feedback?: string;
}

export function RevisionChanges({ before, after, since, feedback }: Props) {
  const changes = changesOf(before, after);
  return (
    <Section title={`Changed since revision ${since}`}>
      <ul className="card divided">
        {feedback && (
          <li className="item soft">
            <p>
              You asked: <q className="prewrap">{feedback}</q>
            </p>
          </li>
        )}
        {changes.length === 0 && <li className="item muted">Nothing changed.</li>}
        {[...changes.entries()].map(([index, { tone, verb, subject, texts }]) => (
          <li key={index}>
            <Disclosure
              look="item"
              summary={
                <>
                  <Badge tone={tone}>{verb}</Badge>
                  <span className="truncate grow">{subject}</span>
                </>
              }
            >
              <TextChange texts={texts} />
            </Disclosure>
          </li>
        ))}
      </ul>
    </Section>
  );
}

function TextChange({ texts: [before, after] }: Pick<Change, "texts">) {
  const ended = (text: string) => text && `${text.trimEnd()}\n`;
  return (
    <div className="card">
      <Patch text={createPatch("", ended(before), ended(after))} />
    </div>
  );
}
