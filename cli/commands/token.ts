import { text } from 'node:stream/consumers';
import { type Command, Option } from 'commander';
import { TOKEN_ROLES, type TokenListing } from '../../shared/model/access.ts';
import { formatSize } from '../../shared/platform/units.ts';
import { connect, type Where } from '../client/connect.ts';
import { columns } from '../columns.ts';
import { examples } from '../hints.ts';
import { wholeNumber, withWhere } from '../options.ts';
import { note, print, printJson } from '../terminal.ts';

interface CreateOptions extends Where {
  role: string;
  expires?: string;
  maxJobs?: number;
  connections?: string;
  maxBytes?: string;
}

export function define(command: Command): void {
  command.addHelpText('after', examples('token create ada --role runner', 'token list', 'token revoke ada'));
  withWhere(command.command('create'))
    .description('make a token, and print it once')
    .argument('<name>', 'whom it is for')
    .addOption(new Option('--role <role>', 'what it may do').choices(TOKEN_ROLES).makeOptionMandatory())
    .option('--expires <duration>', 'how long it works, such as 12h or 90d')
    .option('--max-jobs <n>', 'the most unfinished jobs that it may have', wholeNumber(1))
    .option('--max-bytes <size>', 'the most input and results that its jobs may hold, such as 5G')
    .option('--connections <names>', 'the connections that a runner may read and write, such as shop,lake')
    .action(create);
  withWhere(command.command('list')).description('list the tokens').option('--json', 'print JSON').action(list);
  withWhere(command.command('revoke'))
    .description('end a token, with its sign-ins')
    .argument('<name>', 'the token')
    .action(revoke);
}

async function create(
  name: string,
  { role, expires, maxJobs, maxBytes, connections, ...where }: CreateOptions,
): Promise<void> {
  const api = await connect(where);
  // This is tried only once, because a repeat after a lost answer would just be told that the name is taken.
  const answer = await api.send('POST', '/tokens', {
    query: { name, role, expires, 'max-jobs': maxJobs, 'max-bytes': maxBytes, connections },
  });
  print(JSON.parse(await text(answer)).token);
  note(`Give this token to ${name}. It cannot be shown again.`);
}

/** The Swedish form is local time in the ISO order. */
const timeOf = (at?: number): string => (at ? new Date(at).toLocaleString('sv') : 'never');

async function list({ json, ...where }: Where & { json?: boolean }): Promise<void> {
  const { tokens } = await (await connect(where)).json<{ tokens: TokenListing[] }>('GET', '/tokens');
  const rows = tokens.map(({ name, role, createdAt, expiresAt, lastUsedAt, maxJobs, maxBytes, connections = [] }) => [
    name,
    role,
    ...[createdAt, expiresAt, lastUsedAt].map(timeOf),
    `${maxJobs ?? ''}`,
    maxBytes ? formatSize(maxBytes) : '',
    connections.join(','),
  ]);
  if (json) printJson(tokens);
  else if (rows.length > 0)
    print(
      columns([['Name', 'Role', 'Made', 'Expires', 'Last used', 'Job limit', 'Storage limit', 'Connections'], ...rows]),
    );
  else note('There are no named tokens.');
}

async function revoke(name: string, where: Where): Promise<void> {
  await text(await (await connect(where)).send('DELETE', `/tokens/${encodeURIComponent(name)}`));
  print(`The token ${name} is revoked.`);
}
