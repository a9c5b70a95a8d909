import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

export function onPath(name: string): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter);
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

/** Does nothing unless this is root on Debian. Test files that get here together wait for each other on apt's lock. */
export function installFromApt(name: string): void {
  if (process.getuid?.() !== 0 || !onPath('apt-get')) return;
  const script = `apt-get update -qq; apt-get install -qq -y -o DPkg::Lock::Timeout=600 ${name}`;
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  // All of apt's messages go to standard error, since the benchmark prints its report on standard output.
  execFileSync('sh', ['-c', script], { env, stdio: ['ignore', 2, 2] });
}

const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'smelt-tests');

/** Fills a folder of the cache once. Test files that race here each build their own, and the first to finish wins. */
export function cached(name: string, fill: (folder: string) => void): string {
  const folder = join(CACHE, name);
  if (existsSync(folder)) return folder;
  mkdirSync(CACHE, { recursive: true });
  const draft = mkdtempSync(join(CACHE, 'draft-'));
  try {
    fill(join(draft, name));
    renameSync(join(draft, name), folder);
  } catch (error) {
    if (!existsSync(folder)) throw error;
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  return folder;
}

/** The command that starts a program of a package. conda-forge has our servers for x86-64 only, so Arm emulates that. */
export function fromCondaForge(cacheName: string, spec: string, program: string): string[] {
  if (process.platform !== 'linux') throw new Error('it has a build for Linux only');
  const emulated = process.arch !== 'x64';
  const folder = cached(cacheName, (prefix) => {
    const packages = [spec, ...(emulated ? ['--platform', 'linux-64', 'sysroot_linux-64=2.28'] : [])];
    const env = emulated ? { ...process.env, CONDA_OVERRIDE_GLIBC: '2.36' } : process.env;
    execFileSync('micromamba', ['create', '-y', '-p', prefix, '-c', 'conda-forge', ...packages], {
      env,
      stdio: 'pipe',
    });
  });
  const binary = join(folder, 'bin', program);
  if (!emulated) return [binary];
  if (!onPath('qemu-x86_64')) installFromApt('qemu-user');
  if (!onPath('qemu-x86_64')) throw new Error('on Arm it needs qemu-user');
  return ['qemu-x86_64', '-cpu', 'max,-erms', '-L', join(folder, 'x86_64-conda-linux-gnu/sysroot'), binary];
}
