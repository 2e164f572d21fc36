/** The lines of a unified diff, which may be cut off anywhere. */

export interface Line {
  kind: "file" | "hunk" | "added" | "removed" | "same";
  text: string;
  /** Its number before the change, and after. */
  old?: number;
  new?: number;
}

const NOTEWORTHY_HEADER = /^(Binary files|old mode|new mode)/;

export function linesOf(patch: string): Line[] {
  const lines: Line[] = [];
  const severalFiles = /\ndiff --git /.test(patch);
  let at: { old: number; new: number } | null = null;
  for (const raw of patch.split("\n")) {
    const hunk = /^@@ -(\d+)(?:,\d+)? \+(\d+)/.exec(raw);
    const text = raw.slice(1).replace(/\r$/, "");
    if (raw.startsWith("diff --git ")) {
      at = null;
      if (severalFiles) lines.push({ kind: "file", text: raw.slice(raw.lastIndexOf(" b/") + 3) });
    } else if (hunk) {
      at = { old: Number(hunk[1]), new: Number(hunk[2]) };
      lines.push({ kind: "hunk", text: raw });
    } else if (!at) {
      if (NOTEWORTHY_HEADER.test(raw)) lines.push({ kind: "hunk", text: raw });
    } else if (raw[0] === "+") {
      lines.push({ kind: "added", text, new: at.new++ });
    } else if (raw[0] === "-") {
      lines.push({ kind: "removed", text, old: at.old++ });
    } else if (raw[0] === " ") {
      lines.push({ kind: "same", text, old: at.old++, new: at.new++ });
    } else if (raw[0] === "\\") {
      lines.push({ kind: "hunk", text: raw });
    }
  }
  return lines;
}
