import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

export function onPath(name: string): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter);
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

/** Does nothing unless this is root on Debian. Test files that get here together wait for each other on apt's lock. */
export function installFromApt(name: string): void {
  if (process.getuid?.() !== 0 || !onPath('apt-get')) return;
  const script = `apt-get update -qq; apt-get install -qq -y -o DPkg::Lock::Timeout=600 ${name}`;
  execFileSync('sh', ['-c', script], { env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' }, stdio: 'inherit' });
}
