// The steps that web runs for its own ends. They are built in, but no list shows them and users cannot name them.
import type { Descriptor } from '../../model/descriptor.ts';
import type { StepBlueprint } from '../definition.ts';
import { describeAlone } from '../step.ts';
import arrange from './arrange.ts';
import preview from './preview.ts';

export const internalSteps: Readonly<Record<'arrange-rows' | 'preview-table', StepBlueprint>> = {
  'arrange-rows': arrange,
  'preview-table': preview,
};

export function internalDescriptor(name: keyof typeof internalSteps): Descriptor {
  const descriptor = describeAlone(name, internalSteps[name]);
  descriptor.steps[name].builtin = name;
  return descriptor;
}
