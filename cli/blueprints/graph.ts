import type { Descriptor, Port, StepDescriptor, Topic } from '../../shared/model/descriptor.ts';
import { columns } from '../columns.ts';

interface Node {
  mark: string;
  name: string;
  note: string;
  next: Node[];
}

/** The edges that run down the page, each as the node it leads to. */
type Lanes = (Node | undefined)[];

/** By the sides that lines leave from: up, down, left and right are the bits 1, 2, 4 and 8. */
const JUNCTIONS = ' ╵╷│╴╯╮┤╶╰╭├─┴┬┼';

/** Draws a verified blueprint from top to bottom: `●` is a step, and `○` a topic. */
export function drawGraph(descriptor: Descriptor): string {
  const lanes: Lanes = [];
  const rows: string[][] = [];
  const claim = (node: Node): number => {
    const free = lanes.includes(undefined) ? lanes.indexOf(undefined) : lanes.length;
    lanes[free] = node;
    return free;
  };
  for (const node of inFlowOrder(nodesOf(descriptor))) {
    const arriving = lanes.flatMap((target, lane) => (target === node ? [lane] : []));
    const own = arriving[0] ?? claim(node);
    if (arriving.length > 1) {
      const above = [...lanes];
      for (const lane of arriving.slice(1)) lanes[lane] = undefined;
      rows.push([joint(above, lanes, arriving), '', '']);
    }
    rows.push([
      lanes.map((target, lane) => (lane === own ? node.mark : target ? '│' : ' ')).join(' '),
      node.name,
      node.note,
    ]);
    const above = [...lanes];
    lanes[own] = node.next[0];
    const branches = node.next.slice(1).map(claim);
    if (branches.length > 0) rows.push([joint(above, lanes, [own, ...branches]), '', '']);
  }
  return columns(
    rows.map(([drawing, ...text]) => [drawing.trimEnd(), ...text]),
    '  ',
  );
}

/** A row in which a line joins some of the lanes, and passes behind any between them. */
function joint(above: Lanes, below: Lanes, joined: number[]): string {
  const [left, right] = [Math.min(...joined), Math.max(...joined)];
  const cell = (lane: number): string => {
    const vertical = (above[lane] ? 1 : 0) + (below[lane] ? 2 : 0);
    const horizontal = (lane > left && lane <= right ? 4 : 0) + (lane >= left && lane < right ? 8 : 0);
    const passes = vertical === 3 && !joined.includes(lane);
    return JUNCTIONS[passes ? vertical : vertical + horizontal] + (horizontal >= 8 ? '─' : ' ');
  };
  return below.map((_, lane) => cell(lane)).join('');
}

function nodesOf({ steps, topics }: Descriptor): Node[] {
  const stepNodes = new Map<string, Node>(
    Object.entries(steps).map(([name, step]) => [name, { mark: '●', name, note: stepNote(step), next: [] }]),
  );
  const nodesAt = (ports: Port[]): Node[] => [...new Set(ports.flatMap(({ step }) => stepNodes.get(step) ?? []))];
  const topicNodes = Object.entries(topics).map(([name, topic]) => {
    const node = { mark: '○', name, note: topicNote(topic), next: nodesAt(topic.consumers) };
    for (const producer of nodesAt(topic.producers)) producer.next.push(node);
    return node;
  });
  return [...topicNodes, ...stepNodes.values()];
}

/** Each node after all that feed it, and as soon after them as it can be, which keeps the lanes short. */
function inFlowOrder(nodes: Node[]): Node[] {
  const ordered = new Set<Node>();
  const visit = (node: Node): void => {
    if (ordered.has(node) || nodes.some((other) => other.next.includes(node) && !ordered.has(other))) return;
    ordered.add(node);
    node.next.forEach(visit);
  };
  nodes.forEach(visit);
  return [...ordered];
}

function stepNote({ builtin, source, keyed, parallelism }: StepDescriptor): string {
  const kind = builtin ? `built-in ${builtin}` : source ? 'source' : keyed ? 'map and reduce' : 'map';
  return parallelism ? `${kind}, parallelism ${parallelism}` : kind;
}

function topicNote({ producers, consumers, grouping }: Topic): string {
  const list = (ports: Port[]): string => ports.map(({ step, port }) => `${step}.${port}`).join(', ');
  const route = `${list(producers) || 'input'} → ${list(consumers) || 'result'}`;
  if (grouping === 'shuffle') return route;
  return `${route} (${typeof grouping === 'string' ? grouping : `by ${grouping.fields.join(', ')}`})`;
}
