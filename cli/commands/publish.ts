import type { Command } from 'commander';
import type { BlueprintListing } from '../../shared/jobs/answers.ts';
import { resolveBlueprint } from '../blueprints/resolve.ts';
import { blueprintPath, jsonBody } from '../client/api.ts';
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
    .option('--withdraw', 'take down this published NAME, or one earlier NAME@VERSION, instead');
  withWhere(withBlueprintOptions(command))
    .addHelpText('after', examples('publish tags.ts --name hashtags', 'publish --withdraw hashtags'))
    .action(publish);
}

async function publish(argument: string, options: PublishOptions): Promise<void> {
  const api = await connect(options);
  if (options.withdraw) {
    await api.json('DELETE', blueprintPath(argument));
    return print(`Withdrew ${argument}.`);
  }
  const blueprint = await resolveBlueprint(argument, options);
  const name = options.name ?? blueprint.descriptor.name;
  const { version } = await api.json<BlueprintListing>(
    'PUT',
    blueprintPath(name),
    jsonBody(await ship(api, blueprint)),
  );
  print(
    `Published ${name}, as version ${version}. It is on the start page, and runs with: ${hintAt(options, 'run', name, 'FILE')}`,
  );
}
