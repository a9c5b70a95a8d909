import { openApiDocument } from '../api/index.ts';

function typeOf(schema: { type?: string; enum?: string[] }): string {
  return schema.enum?.join(' | ') ?? (schema.type === 'object' ? 'string' : (schema.type ?? ''));
}

/** The OpenAPI document, with its routes grouped by the first part of their paths. */
export async function referencePage(origin: string): Promise<object> {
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
  const curl = 'curl -H "Authorization: Bearer $SMELT_TOKEN"';
  return {
    version: info.version,
    example: `${curl} --data-binary @book.txt "${origin}/api/jobs?blueprint=words&wait=true"`,
    groups: [...groups].map(([area, routes]) => ({ name: area[0].toUpperCase() + area.slice(1), routes })),
  };
}
