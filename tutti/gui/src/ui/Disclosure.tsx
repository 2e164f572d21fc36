import "./lists.css";
import { ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";
import { classes } from "~/format";

interface Props {
  summary: ReactNode;
  startsOpen?: boolean;
  /** `item` makes it a row of a card. Otherwise it is a quiet line. */
  look?: "item" | "line";
  children: ReactNode;
}

/** Its children are mounted only while it is open. */
export function Disclosure({ summary, startsOpen = false, look = "line", children }: Props) {
  const [open, setOpen] = useState(startsOpen);
  return (
    <div className={classes("disclosure", `as-${look}`)}>
      <button type="button" className={look} aria-expanded={open} onClick={() => setOpen(!open)}>
        {summary}
        <ChevronRight className="chevron" />
      </button>
      {open && <div className="disclosed">{children}</div>}
    </div>
  );
}
