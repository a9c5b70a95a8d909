import { Graph, layout } from '@dagrejs/dagre';
import type { Descriptor } from '../../../shared/model/descriptor.ts';
import type { Progress } from '../../../shared/planner/progress.ts';
import { formatSize } from '../../../shared/platform/units.ts';
import { plural, shorten } from '../format.ts';
import type { Box } from './cloud.ts';

interface Point {
  x: number;
  y: number;
}

/** `x` and `y` are its centre. */
type Frame = Point & Box;

interface Node extends Frame {
  kind: 'input' | 'step' | 'junction' | 'result';
  name?: string;
  caption?: string;
}

/** Its frame is that of its label. */
interface Edge extends Frame {
  path: string;
  lines: { text: string; y: number }[];
}

/** Left to right, or top to bottom. */
type Direction = 'LR' | 'TB';

export interface PipelineGraph {
  direction: Direction;
  width: number;
  height: number;
  nodes: Node[];
  edges: Edge[];
  /** The same facts in words, for those who cannot see the drawing. */
  description: string;
}

const LINE_HEIGHT = 15;
const CHARACTER_WIDTH = 7.4;
const LONGEST_NAME = 28;

const widthOf = (lines: string[]): number =>
  Math.ceil(CHARACTER_WIDTH * Math.max(0, ...lines.map((line) => line.length)));

function frameOf({ x, y, width, height }: Omit<Frame, 'left' | 'top'>): Frame {
  return { x, y, width, height, left: x - width / 2, top: y - height / 2 };
}

/** The middle of the side by which edges leave a node (1) or meet it (-1). */
function sideOf({ x, y, width, height }: Frame, side: 1 | -1, direction: Direction): Point {
  return direction === 'LR' ? { x: x + (side * width) / 2, y } : { x, y: y + (side * height) / 2 };
}

/** A smooth line that leaves and meets each point in the graph's direction. */
function curve([first, ...rest]: Point[], direction: Direction): string {
  const steps = rest.map((to, index) => {
    const from = rest[index - 1] ?? first;
    const [x, y] = [(from.x + to.x) / 2, (from.y + to.y) / 2];
    const handles = direction === 'LR' ? [x, from.y, x, to.y] : [from.x, y, to.x, y];
    return `C${handles.join(' ')} ${to.x} ${to.y}`;
  });
  return `M${first.x} ${first.y}${steps.join('')}`;
}

/** Steps, inputs and results, with an edge from each producer of a topic to each consumer. */
export function drawGraph(
  { steps, topics }: Descriptor,
  progress: Progress | undefined,
  direction: Direction,
): PipelineGraph {
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ rankdir: direction, ranksep: 56, nodesep: 36, edgesep: 24, marginx: 4, marginy: 8 });
  const addNode = (kind: Node['kind'], fullName: string, caption: string = fullName === kind ? '' : kind): string => {
    const name = shorten(fullName, LONGEST_NAME);
    const node = { kind, name, caption, width: widthOf([name, caption]) + 36, height: 52 };
    graph.setNode(`${kind} ${fullName}`, kind === 'junction' ? { kind, width: 8, height: 8 } : node);
    return `${kind} ${fullName}`;
  };
  const addEdge = (tail: string, head: string, topic: string, lines: string[]): void => {
    const label = { lines, width: widthOf(lines), height: lines.length * LINE_HEIGHT + 6, labelpos: 'c' };
    graph.setEdge(tail, head, label, topic);
  };
  for (const [name, { source, keyed }] of Object.entries(steps)) {
    addNode('step', name, source ? 'source' : keyed ? 'map, reduce' : 'map');
  }

  const sentences: string[] = [];
  for (const [topic, { producers, consumers }] of Object.entries(topics)) {
    const flow = progress?.topics[topic];
    const counts = [
      plural(flow?.records ?? 0, 'record'),
      ...(flow?.bytes === undefined ? [] : [formatSize(flow.bytes)]),
    ];
    const inner = producers.length > 0 && consumers.length > 0;
    const lines = inner ? [shorten(topic, LONGEST_NAME), ...counts] : counts;
    const tails = producers.length > 0 ? producers.map(({ step }) => `step ${step}`) : [addNode('input', topic)];
    const heads = consumers.length > 0 ? consumers.map(({ step }) => `step ${step}`) : [addNode('result', topic)];
    // The counts are the topic's, so several producers meet before them.
    const source = tails.length > 1 ? addNode('junction', topic) : tails[0];
    if (tails.length > 1) for (const tail of tails) addEdge(tail, source, topic, []);
    for (const head of heads) addEdge(source, head, topic, lines);
    sentences.push(`From ${tails.join(' and ')} to ${heads.join(' and ')}: ${counts.join(', ')}.`);
  }

  layout(graph);
  const nodes: Node[] = graph.nodes().map((id: string) => graph.node(id));
  return {
    direction,
    width: Math.ceil(graph.graph().width),
    height: Math.ceil(graph.graph().height),
    nodes: nodes.map((node) => ({ ...node, ...frameOf(node) })),
    edges: graph.edges().map((id: { v: string; w: string }) => {
      const edge: Frame & { points: Point[]; lines: string[] } = graph.edge(id);
      const { y, points, lines } = edge;
      const route = [
        sideOf(graph.node(id.v), 1, direction),
        ...points.slice(1, -1),
        sideOf(graph.node(id.w), -1, direction),
      ];
      const lineY = (index: number): number => y + (index - (lines.length - 1) / 2) * LINE_HEIGHT;
      return {
        ...frameOf(edge),
        path: curve(route, direction),
        lines: lines.map((text, index) => ({ text, y: lineY(index) })),
      };
    }),
    description: sentences.join(' '),
  };
}
