/** One of the daemon's own messages: plain text, with commands between backticks. */
export function Prose({ children }: { children: string }) {
  const parts = [...children.split(/`([^`\n]+)`/).entries()];
  return (
    <span className="prewrap">
      {parts.map(([index, part]) => (index % 2 ? <code key={index}>{part}</code> : part))}
    </span>
  );
}
