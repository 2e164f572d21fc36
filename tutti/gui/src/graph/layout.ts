import dagre from "@dagrejs/dagre";

export type Shape = [id: string, dependsOn: string[]][];

const HEIGHT = 66;
const STEM = 7;

interface Point {
  x: number;
  y: number;
}

const ARROW = { LR: `h${STEM}m-4 -4l4 4l-4 4`, TB: `v${STEM}m-4 -4l4 4l4 -4` };

/** Places tasks, given as ids with their dependencies. The result names them by their index. */
function layOut(tasks: Shape, direction: "LR" | "TB", width: number) {
  const size = { width, height: HEIGHT };
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({ rankdir: direction, nodesep: 14, ranksep: 40, marginx: 8, marginy: 20 });
  // An id may be any text, `__proto__` too, so the library sees only numbers.
  const indexes = new Map(tasks.map(([id], index) => [id, index]));
  const links = tasks.flatMap(([, dependsOn], to) =>
    dependsOn.flatMap((id) => indexes.get(id) ?? []).map((from) => ({ from, to })),
  );
  for (const index of tasks.keys()) graph.setNode(`${index}`, { ...size });
  // The library puts the end of the last edge first. Reversed, siblings keep the order of the plan.
  for (const { from, to } of links.toReversed()) graph.setEdge(`${from}`, `${to}`, {});
  dagre.layout(graph);

  const centre = (index: number): Point => graph.node(`${index}`);
  const port = (index: number, side: number, gap = 0): Point => {
    const { x, y } = centre(index);
    return direction === "LR"
      ? { x: x + side * (width / 2 + gap), y }
      : { x, y: y + side * (HEIGHT / 2 + gap) };
  };
  const curve = (a: Point, b: Point) => {
    const [x, y] = [(a.x + b.x) / 2, (a.y + b.y) / 2];
    const controls = direction === "LR" ? [x, a.y, x, b.y] : [a.x, y, b.x, y];
    return `C${controls.join(" ")} ${b.x} ${b.y}`;
  };
  return {
    width: Math.max(0, graph.graph().width ?? 0),
    height: Math.max(0, graph.graph().height ?? 0),
    nodes: tasks.map((_, index) => ({
      ...size,
      left: centre(index).x - width / 2,
      top: centre(index).y - HEIGHT / 2,
    })),
    edges: links.map(({ from, to }) => {
      // An edge that skips a rank bends around the tasks in it.
      const bends: Point[] = graph.edge(`${from}`, `${to}`).points.slice(1, -1);
      const start = port(from, 1);
      const points = [...(bends.length > 1 ? bends : []), port(to, -1, STEM + 1)];
      const curves = points.map((point, index) => curve(points[index - 1] ?? start, point));
      return { from, to, path: `M${start.x} ${start.y}${curves.join("")}${ARROW[direction]}` };
    }),
  };
}

/** Left to right where that fits the room, and otherwise downwards, as narrow as is needed. */
export function fittingLayout(tasks: Shape, room: number) {
  const across = layOut(tasks, "LR", 176);
  if (across.width <= room) return across;
  const down = layOut(tasks, "TB", 220);
  if (down.width <= room) return down;
  const narrow = layOut(tasks, "TB", 160);
  return narrow.width < across.width ? narrow : across;
}
