import * as z from 'zod/mini';
import smelt from '../../package.json' with { type: 'json' };
import type { Route } from './route.ts';

interface Parameter {
  name: string;
  in: 'path' | 'query' | 'header';
  required?: boolean;
  description?: string;
  schema: object;
}

interface Operation {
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

const TEXT = { type: 'string' };

const PROBLEM = {
  type: 'object',
  required: ['title', 'status', 'code', 'detail'],
  properties: {
    title: TEXT,
    status: { type: 'integer' },
    code: TEXT,
    detail: TEXT,
    job: TEXT,
    failure: { type: 'object' },
  },
};

/** A query value is described as what it means, such as an integer, where JSON Schema can say that. */
function schemaOf(type: z.ZodMiniType): { description?: string } {
  const { $schema: _, ...meant } = z.toJSONSchema(type, { unrepresentable: 'any' });
  return { ...TEXT, ...meant };
}

function operationOf({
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
    : body && { 'application/json': { schema: schemaOf(body) } };
  return {
    summary,
    'x-access': access,
    parameters,
    requestBody: content && { content },
    responses: {
      ...Object.fromEntries(Object.entries(answers).map(([status, description]) => [status, { description }])),
      default: {
        description: 'The cause and the remedy.',
        content: { 'application/problem+json': { schema: { $ref: '#/components/schemas/Problem' } } },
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
    components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } }, schemas: { Problem: PROBLEM } },
    paths,
  };
}
