import type { Caller } from '../../shared/model/access.ts';
import { hasRole } from '../access/rules.ts';
import { openApiDocument } from '../api/index.ts';
import type { Commands } from './commands.ts';

function typeOf(schema: { type?: string; enum?: string[] }): string {
  return schema.enum?.join(' | ') ?? (schema.type === 'object' ? 'string' : (schema.type ?? ''));
}

/** The OpenAPI document, with its routes grouped by the first part of their paths. */
export async function referencePage(caller: Caller, commands: Commands): Promise<object> {
  const { info, paths } = await openApiDocument();
  const groups = new Map<string, object[]>();
  for (const [path, operations] of Object.entries(paths)) {
    const [, area] = /^\/api\/(jobs|uploads|blueprints|assets|tokens)\b/.exec(path) ?? [undefined, 'cluster'];
    const routes = Object.entries(operations).map(([method, { summary, parameters, requestBody, responses }]) => ({
      method,
      path,
      summary,
      parameters: parameters
        .filter((each) => each.in !== 'path')
        .map((each) => ({ ...each, type: typeOf(each.schema) })),
      bodies: Object.entries(requestBody?.content ?? {}).map(([type, { schema }]) => ({
        type,
        schema: Object.keys(schema).length > 0 && JSON.stringify(schema, null, 2),
      })),
      responses,
    }));
    groups.set(area, [...(groups.get(area) ?? []), ...routes]);
  }
  return {
    version: info.version,
    example: hasRole(caller, 'runner')
      ? {
          title: 'Count some words',
          command: commands.curl('/api/jobs?blueprint=words&format=csv', 'to be or not to be'),
          sendsText: true,
        }
      : { title: 'List the shared jobs', command: commands.curl('/api/jobs') },
    needsToken: commands.needsToken,
    groups: [...groups].map(([area, routes]) => ({ name: area[0].toUpperCase() + area.slice(1), routes })),
  };
}
