import { readFileSync } from 'node:fs';
import { isAlias, isMap, isNode, isScalar, isSeq, LineCounter, type Node, parseDocument } from 'yaml';
import { unreadable } from '../errors.ts';

/** A YAML value with its place, after aliases and `<<` merges are followed. */
export interface Field {
  line: number;
  value: unknown;
  /** The text of a scalar that has no quotes, which YAML 1.1 may read as something else. */
  bare?: string;
  /** Carries an anchor, here or further in. */
  anchors: boolean;
  entries?: Map<string, Field>;
  items?: Field[];
}

export interface Parsed {
  root?: Field;
  errors: { line: number; message: string }[];
}

export function readFields(file: string, version: '1.1' | '1.2'): Parsed {
  let text: string;
  try {
    text = readFileSync(file, 'utf8');
  } catch (error) {
    throw unreadable(file, error);
  }
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { version, merge: true, lineCounter, prettyErrors: false });
  const lineAt = (offset = 0): number => lineCounter.linePos(offset).line;
  const errors = document.errors.map(({ pos, message }) => ({ line: lineAt(pos[0]), message }));
  if (errors.length > 0) return { errors };

  const read = (written: unknown, line: number, within: Node[]): Field => {
    const node = isAlias(written) ? written.resolve(document) : written;
    if (isAlias(written) && (!isNode(node) || within.includes(node))) {
      errors.push({ line, message: `*${written.source} must refer to an anchor that is complete before it` });
      return { line, value: null, anchors: false };
    }
    const lineOf = (child: unknown): number => (isNode(child) ? lineAt(child.range?.[0]) : line);
    const anchors = isNode(node) && node.anchor !== undefined;
    if (isSeq(node)) {
      const items = node.items.map((item) => read(item, lineOf(item), [...within, node]));
      return { line, items, value: items.map(({ value }) => value), anchors: anchors || items.some(hasAnchors) };
    }
    if (isMap(node)) {
      const pairs = node.items.map(({ key, value }): Entry => {
        return [isScalar(key) ? (key.source ?? '') : String(key), read(value, lineOf(key), [...within, node])];
      });
      const entries = new Map(merged(pairs));
      const value = Object.fromEntries([...entries].map(([key, field]) => [key, field.value]));
      return { line, entries, value, anchors: anchors || [...entries.values()].some(hasAnchors) };
    }
    if (!isScalar(node)) return { line, value: null, anchors };
    // The parser's YAML 1.1 takes a lone `.`, as in `path: .`, for a number. Cloud Foundry's does not.
    const value = Number.isNaN(node.value) ? node.source : node.value;
    return { line, value, anchors, bare: node.type === 'PLAIN' ? node.source : undefined };
  };
  return { root: read(document.contents, 1, []), errors };
}

type Entry = [key: string, field: Field];

const hasAnchors = (field: Field): boolean => field.anchors;

/** In rising order of precedence: a map's own keys beat merged ones, and an earlier merge beats a later one. */
function merged(pairs: Entry[]): Entry[] {
  const sources = pairs.filter(([key]) => key === '<<').flatMap(([, field]) => field.items ?? [field]);
  return [
    ...sources.reverse().flatMap(({ entries }) => [...(entries ?? [])]),
    ...pairs.filter(([key]) => key !== '<<'),
  ];
}
