import { SourceMap } from 'node:module';
import { packageOf } from './bundled-files.ts';

const BUNDLES_REMEMBERED = 16;
const MAP_COMMENT = '//# sourceMappingURL=data:application/json;base64,';
const FRAME = /^\s+at (?:async )?(?:(.+?) \()?(smelt-bundle-\d+):(\d+):(\d+)\)?$/gm;

/** The latest bundles by the name that stacks give them. A source map is read only when something has failed. */
const bundles = new Map<string, string>();
let evaluated = 0;

export interface Frame {
  /** Relative to the blueprint's folder. */
  file: string;
  line: number;
  column: number;
  inside?: string;
}

/** Returns the file name to evaluate `code` under, so that its frames can be mapped. */
export function rememberBundle(code: string): string {
  bundles.delete(`smelt-bundle-${evaluated - BUNDLES_REMEMBERED}`);
  const name = `smelt-bundle-${evaluated++}`;
  bundles.set(name, code);
  return name;
}

/** An error's stack as lines like `at map (tags.ts:4:11)`, with none of the engine's, Node's or a dependency's. */
export function userStack(error: unknown): string | undefined {
  const lines = userFrames(error).map(({ file, line, column, inside }) =>
    inside ? `    at ${inside} (${file}:${line}:${column})` : `    at ${file}:${line}:${column}`,
  );
  return lines.length > 0 ? lines.join('\n') : undefined;
}

export function userFrames(error: unknown): Frame[] {
  return bundleFrames(error).filter(({ file }) => packageOf(file) === undefined);
}

/** The npm package whose code threw the error, if it was not the user's own. */
export function packageThatThrew(error: unknown): string | undefined {
  return packageOf(bundleFrames(error)[0]?.file ?? '');
}

function bundleFrames(error: unknown): Frame[] {
  const stack = error instanceof Error ? String(error.stack) : '';
  const maps = new Map<string, SourceMap | undefined>();
  return [...stack.matchAll(FRAME)].flatMap(([, caller, bundle, line, column]) => {
    if (!maps.has(bundle)) maps.set(bundle, sourceMapOf(bundles.get(bundle) ?? ''));
    const entry = maps.get(bundle)?.findEntry(Number(line) - 1, Number(column) - 1);
    if (!entry || !('originalSource' in entry) || entry.generatedLine !== Number(line) - 1) return [];
    // The bundler's own modules have names like `smelt:api`.
    if (entry.originalSource.startsWith('smelt:')) return [];
    const inside = caller?.replace(/^\w+\.| \[as .*/g, '');
    return {
      file: decodeURIComponent(entry.originalSource),
      line: entry.originalLine + 1,
      column: entry.originalColumn + 1,
      inside: inside && /^[\w$]+$/.test(inside) ? inside : undefined,
    };
  });
}

function sourceMapOf(code: string): SourceMap | undefined {
  const start = code.lastIndexOf(MAP_COMMENT);
  if (start < 0) return undefined;
  return new SourceMap(JSON.parse(Buffer.from(code.slice(start + MAP_COMMENT.length), 'base64').toString()));
}
