import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from 'yaml';
import { assertNoProblems, type Path, type Problem, refuse } from './problems.ts';

export interface YamlFile {
  /** Every scalar is text as written, so that `007` and `1.10` reach a string parameter unchanged. */
  value: unknown;
  /** Gives each problem the line that its path leads to, and puts them in that order. */
  locate(problems: readonly Problem[]): Problem[];
}

export function parseYaml(file: string, text: string): YamlFile {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { schema: 'failsafe', lineCounter, prettyErrors: false, merge: true });
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
  assertNoProblems(
    document.errors.map(({ message, pos }) => ({
      place: `${file}:${lineAt(pos[0])}`,
      message: `Bad YAML: ${message}`,
    })),
  );

  const lineOf = (path: Path = []): number => {
    let node: unknown = document.contents;
    let offset = 0;
    for (const part of path) {
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === part) : undefined;
      node = isSeq(node) ? node.items[Number(part)] : pair?.value;
      const marker = pair?.key ?? node;
      if (isNode(marker) && marker.range) offset = marker.range[0];
    }
    return lineAt(offset);
  };

  let value: unknown;
  try {
    value = document.toJS();
  } catch (error) {
    refuse(`Bad YAML: ${(error as Error).message}`, file);
  }
  return {
    value,
    locate: (problems) =>
      problems
        .toSorted((a, b) => lineOf(a.path) - lineOf(b.path))
        .map((problem) => ({ ...problem, place: problem.place ?? `${file}:${lineOf(problem.path)}` })),
  };
}
