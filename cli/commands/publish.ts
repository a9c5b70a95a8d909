import type { Command } from 'commander';
import { resolveBlueprint } from '../blueprints/resolve.ts';
import { jsonBody } from '../client/api.ts';
import { connect, hintAt, type Where } from '../client/connect.ts';
import type { BlueprintOptions } from '../client/job-options.ts';
import { ship } from '../client/ship.ts';
import { examples } from '../hints.ts';
import { withBlueprintOptions } from '../jobs/options.ts';
import { withWhere } from '../options.ts';
import { print } from '../terminal.ts';

interface PublishOptions extends Where, BlueprintOptions {
  name?: string;
  withdraw?: boolean;
}

export function define(command: Command): void {
  command
    .argument('<blueprint>', 'a .ts, .js or .yml file, or what smelt build wrote')
    .option('--name <name>', "the name that others will see (default: the blueprint's own)")
    .option('--withdraw', 'take down the published blueprint of this name instead');
  withWhere(withBlueprintOptions(command))
    .addHelpText('after', examples('publish tags.ts --name hashtags', 'publish --withdraw hashtags'))
    .action(publish);
}

const pathOf = (name: string): string => `/blueprints/${encodeURIComponent(name)}`;

async function publish(argument: string, options: PublishOptions): Promise<void> {
  const api = await connect(options);
  if (options.withdraw) {
    await api.json('DELETE', pathOf(argument));
    return print(`Withdrew ${argument}.`);
  }
  const blueprint = await resolveBlueprint(argument, options);
  const name = options.name ?? blueprint.descriptor.name;
  await api.json('PUT', pathOf(name), jsonBody(await ship(api, blueprint)));
  print(`Published ${name}. It is on the start page, and runs with: ${hintAt(options, 'run', name, 'FILE')}`);
}
