import * as z from 'zod/mini';
import smelt from '../../package.json' with { type: 'json' };
import schemas from './answer-schemas.json' with { type: 'json' };
import type { Route } from './route.ts';

interface Parameter {
  name: string;
  in: 'path' | 'query' | 'header';
  required?: boolean;
  description?: string;
  schema: object;
}

interface Operation {
  operationId: string;
  summary: string;
  'x-access': Route['access'];
  parameters: Parameter[];
  requestBody?: { content: Record<string, { schema: object }> };
  responses: Record<string, { description: string; content?: object }>;
}

export interface OpenApiDocument {
  openapi: string;
  info: { title: string; version: string; description: string };
  security: object[];
  components: object;
  /** By path, then by method. */
  paths: Record<string, Record<string, Operation>>;
}

const JSON_TYPE = 'application/json';
const TEXT = { type: 'string' };

const refer = (name: string): object => ({ $ref: `#/components/schemas/${name}` });

/** The schema of each form of an answer, by media type. Rows in JSON are an array, and in any other form they are a file. */
function contentOf(gives: NonNullable<Route['gives']>): object {
  const rows = {
    type: 'array',
    items: { type: 'object', required: ['key', 'value'], properties: { key: {}, value: {} } },
  };
  const forms = gives.map((form): [string, object] => {
    if (!form.includes('/')) return [JSON_TYPE, refer(form)];
    return [form, form === JSON_TYPE ? rows : { type: 'string', contentMediaType: form }];
  });
  // Of two forms with one media type, the first is kept.
  return Object.fromEntries(forms.toReversed().map(([type, schema]) => [type, { schema }]));
}

/** A query value is described as what it means, such as an integer, where JSON Schema can say that. */
function schemaOf(type: z.ZodMiniType): { description?: string } {
  const { $schema: _, ...meant } = z.toJSONSchema(type, { unrepresentable: 'any' });
  return { ...TEXT, ...meant };
}

function operationOf({
  id,
  gives,
  path,
  access,
  summary,
  query = {},
  families = {},
  headers = {},
  body,
  answers,
}: Route): Operation {
  const parameters: Parameter[] = [];
  for (const [, name] of path.matchAll(/:(\w+)/g)) parameters.push({ name, in: 'path', required: true, schema: TEXT });
  for (const [name, type] of Object.entries(query)) {
    const { description, ...schema } = schemaOf(type);
    parameters.push({ name, in: 'query', description, schema });
  }
  for (const [prefix, description] of Object.entries(families)) {
    const schema = { type: 'object', propertyNames: { pattern: `^${prefix}\\.` }, additionalProperties: TEXT };
    parameters.push({ name: `${prefix}.NAME`, in: 'query', description, schema });
  }
  for (const [name, description] of Object.entries(headers)) {
    parameters.push({ name, in: 'header', description, schema: TEXT });
  }
  const content = Array.isArray(body)
    ? Object.fromEntries(body.map((type) => [type, { schema: {} }]))
    : body && { [JSON_TYPE]: { schema: schemaOf(body) } };
  return {
    operationId: id,
    summary,
    'x-access': access,
    parameters,
    requestBody: content && { content },
    responses: {
      ...Object.fromEntries(
        Object.entries(answers).map(([status, description]) => [
          status,
          { description, content: gives && contentOf(gives) },
        ]),
      ),
      default: {
        description: 'The cause and the remedy.',
        content: { 'application/problem+json': { schema: refer('ProblemDetails') } },
      },
    },
  };
}

export function describeApi(routes: readonly Route[]): OpenApiDocument {
  const paths: OpenApiDocument['paths'] = {};
  for (const route of routes) {
    const path = `/api${route.path.replace(/:(\w+)/g, '{$1}')}`;
    paths[path] = { ...paths[path], [route.method]: operationOf(route) };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Smelt', version: smelt.version, description: smelt.description },
    security: [{ token: [] }],
    components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } }, schemas },
    paths,
  };
}
