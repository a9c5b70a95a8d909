import { relative } from 'node:path';
import { queues } from '../../shared/model/messages.ts';
import { settingVariable } from '../../shared/platform/settings.ts';
import { columns } from '../columns.ts';
import { hint, shellWord } from '../hints.ts';
import type { AppSpec } from '../manifest/manifest.ts';
import { appSettings, settingKey } from './configure.ts';
import type { SandboxInfo } from './state.ts';

export interface Panel extends SandboxInfo {
  apps: AppSpec[];
  folder: string;
  token: string;
  /** Shell text that gives the token without showing it. */
  tokenSource: string;
  /** What another command needs in order to find this sandbox. */
  dataOption: string[];
}

export function drawPanel({ apps, instances, folder, store, url, token, tokenSource, dataOption }: Panel): string {
  const box = (name: string): string => `${name} ×${apps.find((app) => app.name === name)?.instances ?? 0}`;
  const bend = `  you ── HTTP ──▶ ${box('web')} ── events ──▶ `;
  const foot = `   └── socket.io ── ${box('notifier')} ◀── progress `;
  const column = Math.max(bend.length, foot.length) + 4;
  const reach = `${bend}${box('reducer')} ── inbox ──▶ ${box('mapper')}`;
  const rows = instances.map(({ app, index, pid = '', port = '', logFile }) => {
    const spec = apps.find(({ name }) => name === app);
    return [`${app}/${index}`, pid, spec?.routed ? port : '', `${spec?.memoryMb} MB`, relative(folder, logFile)];
  });
  return `
Smelt sandbox

${reach}
${'   ▲'.padEnd(column)}│ ▲${' '.padEnd(reach.length - column - 8)}│
${'   │'.padEnd(column)}│ ${'└── events '.padEnd(reach.length - column - 7, '─')}┘
${foot.padEnd(column, '─')}┘

${columns([['Instance', 'PID', 'Port', 'Memory', 'Log file'], ...rows], '  ')}

${columns([['Setting', 'In force'], ...settingRows(apps)], '  ')}

  Queues         ${queues.map(({ name }) => name).join(' ')}
  Store          ${store}
  Output folder  ${folder}

Open  ${url}/#token=${encodeURIComponent(token)}
Or    echo 'a bb ccc ccc' | ${hint('run', 'words', ...dataOption)}
Or    curl -H "Authorization: Bearer ${tokenSource}" --data-binary 'a bb ccc ccc' ${shellWord(`${url}/api/jobs?blueprint=words&wait=true`)}

Press ${process.stdin.isTTY ? 'Enter or ' : ''}Ctrl-C to stop.`;
}

/** Each setting's value, or its value for each app where they differ. */
function settingRows(apps: AppSpec[]): string[][] {
  return appSettings.map(([name, declared]) => {
    const readers = apps.filter((app) => declared.apps.some((reader) => reader === app.name));
    const values = readers.map(({ env }) => env[settingVariable(name)] || (declared.default ?? 'automatic') || 'none');
    const shown =
      new Set(values).size > 1 ? values.map((value, at) => `${readers[at].name} ${value}`) : values.slice(0, 1);
    return [settingKey(name), shown.join(', ')];
  });
}
