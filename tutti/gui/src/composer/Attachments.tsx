import { useMutation } from "@tanstack/react-query";
import { File as FileIcon, Image, X } from "lucide-react";
import { body, http, type Schemas } from "~/api/client";
import { IconButton } from "~/ui/Button";
import { changeAttachments } from "./draft";

const LIMIT = 20 * 1024 ** 2;
const MOST = 20;

const inBase64 = (file: File) =>
  new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(`${reader.result}`.replace(/^data:(.*;base64,)?/, ""));
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Is it a folder?`));
    reader.readAsDataURL(file);
  });

/** Sends files to the daemon at once, so that the draft keeps them through a reload. */
export const useAttach = (draft: string) =>
  useMutation({
    // One after the other, so that the last to end stands for all.
    scope: { id: `attach:${draft}` },
    async mutationFn(files: File[]) {
      const large = files.filter(({ size }) => size > LIMIT);
      for (const file of files.filter((each) => !large.includes(each))) {
        const upload = { name: file.name || "pasted", content: await inBase64(file) };
        const added = await body(http.POST("/v1/attachments", { body: upload }));
        changeAttachments(draft, (before) => {
          const others = before.filter(({ id }) => id !== added.id);
          if (others.length >= MOST) throw new Error(`A message takes up to ${MOST} files.`);
          return [...others, added];
        });
      }
      if (large.length)
        throw new Error(`Over the limit of 20 MiB: ${large.map(({ name }) => name).join(", ")}.`);
    },
  });

export function Attachments({ draft, files }: { draft: string; files: Schemas["Attachment"][] }) {
  if (!files.length) return null;
  const remove = (id: string) =>
    changeAttachments(draft, (before) => before.filter((each) => each.id !== id));
  return (
    <ul className="attachments" aria-label="Attached files">
      {files.map(({ id, name, imageType }) => (
        <li key={id}>
          {imageType ? <Image /> : <FileIcon />}
          <span className="truncate">{name}</span>
          <IconButton icon={X} label={`Remove ${name}`} onClick={() => remove(id)} />
        </li>
      ))}
    </ul>
  );
}
