import "./diff.css";
import { count } from "~/format";

interface Props {
  stat: { insertions: number; deletions: number; filesChanged?: number };
}

export function Diffstat({ stat: { filesChanged, insertions, deletions } }: Props) {
  return (
    <span className="diffstat">
      {filesChanged !== undefined && <span className="muted">{count(filesChanged, "file")}</span>}
      {insertions > 0 && (
        <span className="toned" data-tone="success">
          +{insertions.toLocaleString("en")}
        </span>
      )}
      {deletions > 0 && (
        <span className="toned" data-tone="danger">
          −{deletions.toLocaleString("en")}
        </span>
      )}
    </span>
  );
}
