// Internal steps are those that web runs for its own ends. No list shows them, and users cannot name them. This is all that
// web knows of them, so that it does not bundle their code.
import type { Descriptor } from '../../model/descriptor.ts';
import type { InputOptions } from '../../model/input-options.ts';
import type { FileSample } from '../../model/preview.ts';
import type { RowLayout } from '../../model/run.ts';
import type { Arrangement } from '../../operators/arrange/arranger.ts';
import type { Definition, Params } from '../definition.ts';
import { describeAlone } from '../step.ts';

/** What each step is asked to do. */
export interface InternalRequests {
  'arrange-rows': { layout: RowLayout; arrangement: Arrangement };
  'preview-table': { sample: FileSample; format: InputOptions };
}

export const requestParams = {
  request: { type: 'string', required: true, description: 'What to do, as JSON.' },
} as const satisfies Params;

/** The descriptor and the parameters of a job that carries out a request. */
export function internalJob<Name extends keyof InternalRequests>(
  name: Name,
  request: InternalRequests[Name],
): { descriptor: Descriptor; params: Record<string, string> } {
  const orderParam = name === 'arrange-rows' ? 'request' : undefined;
  const definition: Definition = { params: requestParams, input: 'bytes', orderParam };
  const descriptor = describeAlone(name, { kind: 'step', inlets: { in: 'any' }, outlets: { out: 'any' }, definition });
  descriptor.steps[name].builtin = name;
  return { descriptor, params: { request: JSON.stringify(request) } };
}
