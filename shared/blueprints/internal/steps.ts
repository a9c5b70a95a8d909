import type { StepBlueprint } from '../definition.ts';
import arrange from './arrange.ts';
import preview from './preview.ts';
import type { InternalRequests } from './requests.ts';

/** Only a worker's compute thread loads these. */
export const internalSteps: Readonly<Record<keyof InternalRequests, StepBlueprint>> = {
  'arrange-rows': arrange,
  'preview-table': preview,
};
