// A bundle runs where its source files are not. Its modules are therefore told that they live under a folder that does
// not exist, and get a copy of `fs` that serves the files which were bundled from there.
import { normalize } from 'node:path/posix';
import { fileURLToPath } from 'node:url';

export const BUNDLE_ROOT = '/smelt-bundle';

/** Starts the line of a bundle that holds its files, as JSON. */
export const FILES_COMMENT = '\n//# smeltFiles=';

/** Each file's content in base64, by its path under `BUNDLE_ROOT`. */
export type BundledFiles = Record<string, string>;

/** The npm package that holds this path, if any. */
export function packageOf(path: string): string | undefined {
  return /^(?:.*\/)?node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1];
}

export function filesIn(code: string): BundledFiles {
  const at = code.lastIndexOf(FILES_COMMENT);
  return at < 0 ? {} : JSON.parse(code.slice(at + FILES_COMMENT.length, code.indexOf('\n', at + 1)));
}

type FsFunction = (...args: unknown[]) => unknown;

/**
 * Wraps `fs`, or `fs/promises`, so that bundled files can be read whole. Any other use of a path under `BUNDLE_ROOT`
 * throws, because a package that is told its file does not exist may carry on without it, and give a wrong answer.
 */
export function withBundledFiles(fs: object, files: BundledFiles): object {
  const isPromises = !('readFileSync' in fs);
  const wrap = (name: string, original: FsFunction): FsFunction =>
    new Proxy(original, {
      apply(_, self, args: unknown[]): unknown {
        const path = pathInBundle(args[0]);
        if (path === undefined) return Reflect.apply(original, self, args);
        if (!Object.hasOwn(files, path)) throw unavailable(path, 'The file was not bundled');
        if (name === 'existsSync') return true;
        if (name === 'readFileSync') return decode(files[path], args[1]);
        if (name !== 'readFile') throw unavailable(path, `A bundled file can only be read whole, not with ${name}`);
        const content = decode(files[path], args[1]);
        return isPromises ? Promise.resolve(content) : process.nextTick(args.at(-1) as FsFunction, null, content);
      },
    });

  const wrappers = new WeakMap<object, object>();
  return new Proxy(fs, {
    get(_, name): unknown {
      const value = Reflect.get(fs, name);
      // Classes, whose names start with a capital, are left as they are.
      const isFunction = typeof value === 'function' && typeof name === 'string' && /^[a-z]/.test(name);
      if (!isFunction && !(name === 'promises' && value)) return value;
      if (!wrappers.has(value)) wrappers.set(value, isFunction ? wrap(name, value) : withBundledFiles(value, files));
      return wrappers.get(value);
    },
  });
}

function pathInBundle(given: unknown): string | undefined {
  const path = given instanceof URL && given.protocol === 'file:' ? fileURLToPath(given) : given;
  return typeof path === 'string' && `${path}/`.startsWith(`${BUNDLE_ROOT}/`) ? normalize(path) : undefined;
}

function decode(base64: string, options: unknown): Buffer | string {
  const bytes = Buffer.from(base64, 'base64');
  const encoding = typeof options === 'string' ? options : Object(options).encoding;
  return encoding ? bytes.toString(encoding) : bytes;
}

function unavailable(path: string, cause: string): Error {
  const name = packageOf(path);
  const file = path.slice(BUNDLE_ROOT.length + 1) || '.';
  return new Error(
    name === undefined
      ? `The blueprint looks for "${file}" beside its code, but only code travels to the workers. ` +
          'Import the file if it is JSON, or send it with --side-file.'
      : `The package ${name} looks for "${file}" as it runs. ${cause}, and the workers have no node_modules. ` +
          'Use another package, or a build of this one for browsers.',
  );
}
