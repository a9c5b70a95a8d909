import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { installFromApt, onPath } from './programs.ts';

const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'smelt-tests');
const DOWNLOAD_VERSION = '8.0.4';

/** Fills a folder of the cache once. Test files that race here each build their own, and the first to finish wins. */
function cached(name: string, fill: (folder: string) => void): string {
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

/** conda-forge builds MongoDB for x86-64 Linux only, so on Arm it runs under emulation. */
function fromCondaForge(program: string): string[] {
  if (process.platform !== 'linux') throw new Error('it has a build for Linux only');
  const emulated = process.arch !== 'x64';
  const folder = cached('conda-mongodb-8.0', (prefix) => {
    const packages = ['mongodb=8.0', ...(emulated ? ['--platform', 'linux-64', 'sysroot_linux-64=2.28'] : [])];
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

function fromMongoDb(program: string): string[] {
  const arm = process.arch === 'arm64';
  const build =
    process.platform === 'darwin'
      ? `osx/mongodb-macos-${arm ? 'arm64' : 'x86_64'}`
      : `linux/mongodb-linux-${arm ? 'aarch64' : 'x86_64'}-ubuntu2204`;
  const folder = cached(`mongodb-${DOWNLOAD_VERSION}`, (target) => {
    const url = `https://fastdl.mongodb.org/${build}-${DOWNLOAD_VERSION}.tgz`;
    execFileSync('curl', ['-fsSL', '--connect-timeout', '20', '-o', `${target}.tgz`, url], { stdio: 'pipe' });
    mkdirSync(target);
    execFileSync('tar', ['-xzf', `${target}.tgz`, '--strip-components=1', '-C', target]);
  });
  return [join(folder, 'bin', program)];
}

/** The command that starts a real server: the one that a setting names, or on `PATH`, or one installed now. */
export function serverCommand(program: 'mongod' | 'mongos'): string[] {
  const named = process.env.SMELT_TEST_MONGOD;
  const found = named ? join(dirname(named), program) : onPath(program);
  if (found) return [found];
  const failures: string[] = [];
  for (const [source, install] of Object.entries({ 'conda-forge': fromCondaForge, 'mongodb.org': fromMongoDb })) {
    try {
      return install(program);
    } catch (error) {
      failures.push(`  ${source}: ${(error as Error).message.trim()}`);
    }
  }
  throw new Error(
    `The tests need a real ${program}, and none could be installed.\n${failures.join('\n')}\n` +
      'Install MongoDB 7 or later and put it on PATH, or set SMELT_TEST_MONGOD to the path of its mongod, ' +
      'or install micromamba (and on Arm, qemu-user).',
  );
}
