/** The command could not do its work, or the job or the check failed. The message says what to do next. */
export class CommandError extends Error {
  readonly exitCode: number = 1;
}

/** The command line is wrong: a bad option, an unknown name, a file that is not there. */
export class UsageError extends CommandError {
  override readonly exitCode = 2;
}
