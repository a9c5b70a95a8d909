/** The command could not do its work, or the job or the check failed. The message says what to do next. */
export class CommandError extends Error {
  readonly exitCode: number = 1;
}

/** The command line is wrong: a bad option, an unknown name, a file that is not there. */
export class UsageError extends CommandError {
  override readonly exitCode = 2;
}

/** A file changed while the command copied it, or while a job read it in place. */
export class InputChanged extends CommandError {}

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file or folder. Check the path',
  ENOTDIR: 'part of its path is a file, not a folder. Check the path',
  EACCES: 'permission is denied. Check who may read it',
  EISDIR: 'it is a folder. Name a file',
};

/** For a place that the user named. */
export function unwritable(path: string, error: unknown): CommandError {
  return new CommandError(`Cannot write ${path} (${(error as NodeJS.ErrnoException).code}). Name another place.`);
}

/** For a file that the user named. */
export function unreadable(path: string, error: unknown): CommandError {
  if (error instanceof InputChanged) return error;
  const { code = '', message } = error as NodeJS.ErrnoException;
  return new UsageError(`Cannot read ${path}: ${CAUSES[code] ?? message}.`);
}
