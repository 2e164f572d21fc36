import dagre from "@dagrejs/dagre";

export const NODE = { width: 168, height: 54 };

interface Point {
  x: number;
  y: number;
}

const ARROW = { LR: "m-5 -4l5 4l-5 4", TB: "m-4 -5l4 5l4 -5" };

/** Places tasks, given as ids with their dependencies. The result names them by their index. */
export function layOut(tasks: [string, string[]][], direction: "LR" | "TB") {
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({ rankdir: direction, nodesep: 14, ranksep: 36, marginx: 8, marginy: 20 });
  // An id may be any text, `__proto__` too, so the library sees only numbers.
  const indexes = new Map(tasks.map(([id], index) => [id, index]));
  const links = tasks.flatMap(([, dependsOn], to) =>
    dependsOn.flatMap((id) => indexes.get(id) ?? []).map((from) => ({ from, to })),
  );
  for (const index of tasks.keys()) graph.setNode(`${index}`, { ...NODE });
  for (const { from, to } of links) graph.setEdge(`${from}`, `${to}`, {});
  dagre.layout(graph);

  const centre = (index: number): Point => graph.node(`${index}`);
  const port = (index: number, side: number): Point => {
    const { x, y } = centre(index);
    return direction === "LR"
      ? { x: x + (side * NODE.width) / 2, y }
      : { x, y: y + (side * NODE.height) / 2 };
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
      left: centre(index).x - NODE.width / 2,
      top: centre(index).y - NODE.height / 2,
    })),
    edges: links.map(({ from, to }) => {
      // An edge that skips a rank bends around the tasks in it.
      const bends: Point[] = graph.edge(`${from}`, `${to}`).points.slice(1, -1);
      const start = port(from, 1);
      const points = [...(bends.length > 1 ? bends : []), port(to, -1)];
      const curves = points.map((point, index) => curve(points[index - 1] ?? start, point));
      return { from, to, path: `M${start.x} ${start.y}${curves.join("")}${ARROW[direction]}` };
    }),
  };
}
