import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, resolve, sep } from 'node:path';

/** Writes a side file into the folder in which a job's programs run. It is executable, so `./map.py` works. */
export function writeSideFile(folder: string, name: string, bytes: Uint8Array): void {
  const path = resolve(folder, name);
  if (!path.startsWith(folder + sep)) throw new RangeError(`the side file ${name} would lie outside the job's folder`);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, bytes, { mode: 0o700 });
}

/** The variables of a program. It gets only the two search paths of this process, by which a buildpack is found. */
export function programEnvironment(folder: string, variables: Record<string, string> = {}): NodeJS.ProcessEnv {
  const { PATH, LD_LIBRARY_PATH } = process.env;
  return { PATH, LD_LIBRARY_PATH, HOME: folder, TMPDIR: folder, LANG: 'C.UTF-8', ...variables };
}

/** The status with which `PROGRAM_SCRIPT` says that the program left input unread. */
const UNREAD_STATUS = 199;

/**
 * Runs the command line `$1` under bash. Node gives a child sockets, which cannot be opened as /dev/stdin, so `cat`
 * stands between them and real pipes. The command gets a process group of its own, which is killed when the command
 * ends, or when descriptor 3 is closed. That also happens if the process that holds its other end is killed.
 */
export const PROGRAM_SCRIPT = `
exec < <(exec cat 2>/dev/null 3<&-) > >(exec cat 3<&-) 4> >(exec cat >&2 3<&-) 2>/dev/null
set -m
bash --norc -o pipefail -c "$1" <&0 2>&4 3<&- 4>&- &
program=$!
set +m
{ read -r _ <&3; kill -KILL -- -$program 0; } </dev/null >/dev/null 4>&- &
wait $program
status=$?
kill -KILL -- -$program
[ $status = 0 ] && read -r -n 1 _ && exit ${UNREAD_STATUS}
exit $status`;

/** What went wrong, as the end of the sentence "The program …". Gives nothing for a success. */
export function faultOfExit(status: number | null, signal: string | null): string | undefined {
  if (status === UNREAD_STATUS) return 'ended before it had read all its input';
  if (status === 127) return 'exited with status 127, which means that a command is not installed on the worker';
  if (status === null) return `was killed by ${signal}`;
  return status === 0 ? undefined : `exited with status ${status}`;
}
