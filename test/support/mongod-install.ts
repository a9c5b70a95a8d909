import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cached, fromCondaForge, onPath } from './programs.ts';

const DOWNLOAD_VERSION = '8.0.4';

const fromConda = (program: string): string[] => fromCondaForge('conda-mongodb-8.0', 'mongodb=8.0', program);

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
  for (const [source, install] of Object.entries({ 'conda-forge': fromConda, 'mongodb.org': fromMongoDb })) {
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
