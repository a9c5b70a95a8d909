import { readFileSync, statSync } from 'node:fs';
import { dirname, extname, join, posix, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Loader, Plugin } from 'esbuild';
import { BUNDLE_ROOT, type BundledFiles } from '../bundled-files.ts';

/** A package may name a file that it never reads, so a huge one is left out rather than let it swell the bundle. */
const LARGEST_FILE_BYTES = 4 << 20;

const USES_OWN_PATH = /__dirname|__filename|import\.meta/;
/** An ES module's way to get `require`. The bundler follows only calls of the global one. */
const CREATE_REQUIRE = /\b(?:const|let|var) +require *= *(?:\w+\.)?createRequire\( *import\.meta\.url *\)(?=;|\r?$)/gm;
/** The usual ways to name a file beside a module. The first group holds the fixed parts of its path. */
const FILE_REFERENCES = [
  /(?:__dirname|import\.meta\.dirname|import\.meta\.url\)\))((?:\s*[,+]\s*(?:'[^'\n]*'|"[^"\n]*"))+)/g,
  /\$\{(?:__dirname|import\.meta\.dirname)\}([^`$\n]+)`/g,
  /new URL\(\s*('[^'\n]*'|"[^"\n]*")\s*,\s*import\.meta\.url/g,
];

/** What to put for each way in which the module at this path can ask where it is. */
export function pathDefinitions(path: string): Record<string, string> {
  const [file, folder] = [JSON.stringify(path), JSON.stringify(posix.dirname(path))];
  return {
    __filename: file,
    __dirname: folder,
    'import.meta.filename': file,
    'import.meta.dirname': folder,
    'import.meta.url': JSON.stringify(pathToFileURL(path).href),
  };
}

/**
 * Lets modules work that find files by their own path. What they load through `createRequire` is bundled as any import
 * is, and the files that a package names beside itself are added to `files`. The user's own files are not added, since
 * they may be private: those travel as side files.
 */
export function modulePaths(files: BundledFiles): Plugin {
  const withCreatedRequire = new Set<string>();
  return {
    name: 'module-paths',
    setup(bundler): void {
      bundler.onLoad({ filter: /\.[cm]?[jt]sx?$/, namespace: 'file' }, async ({ path }) => {
        const source = readFileSync(path, 'utf8');
        if (!USES_OWN_PATH.test(source)) return undefined;
        const loader = extname(path).replace(/^\.[cm]?/, '') as Loader;
        const contents = source.replace(CREATE_REQUIRE, (declaration) => ' '.repeat(declaration.length));
        if (contents !== source) withCreatedRequire.add(path);
        const bundledPath = pathInBundle(path);
        if (bundledPath === undefined) return { contents, loader };
        Object.assign(files, filesNamedIn(source, dirname(path)));
        // The build itself reports a syntax error, with its place.
        return bundler.esbuild.transform(contents, { loader, define: pathDefinitions(bundledPath) }).then(
          ({ code }) => ({ contents: code, loader: 'js' }),
          () => ({ contents, loader }),
        );
      });

      // Such a module may require an optional package on a path that is never taken, so a missing one fails only then.
      bundler.onResolve({ filter: /./, namespace: 'file' }, async ({ path, importer, kind, resolveDir }) => {
        if (kind !== 'require-call' || !withCreatedRequire.has(importer)) return undefined;
        const { errors } = await bundler.resolve(path, { kind, resolveDir });
        return errors.length > 0 ? { path, external: true } : undefined;
      });
    },
  };
}

/** Where a package's file is said to be. It is the same wherever the project is, so that the bundle's hash is too. */
function pathInBundle(path: string): string | undefined {
  const parts = path.split(sep);
  const start = parts.indexOf('node_modules');
  return start < 0 ? undefined : posix.join(BUNDLE_ROOT, ...parts.slice(start));
}

function filesNamedIn(source: string, folder: string): BundledFiles {
  const files: BundledFiles = {};
  for (const [, written] of FILE_REFERENCES.flatMap((pattern) => [...source.matchAll(pattern)])) {
    const parts = written.match(/'[^']*'|"[^"]*"/g)?.map((literal) => literal.slice(1, -1)) ?? [written];
    // The last strings may be other arguments of the call, such as an encoding.
    const path = parts.map((_, last) => join(folder, ...parts.slice(0, last + 1))).find(isSmallFile);
    const bundledPath = path && pathInBundle(path);
    if (bundledPath) files[bundledPath] = readFileSync(path, 'base64');
  }
  return files;
}

function isSmallFile(path: string): boolean {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= LARGEST_FILE_BYTES;
  } catch {
    // The text was not the path of a file after all.
    return false;
  }
}
