// The build replaces this module with its value, so that running a built-in does not load the engine into the command.
import { builtinDescriptors } from '../../shared/blueprints/builtins/index.ts';
import type { Descriptor } from '../../shared/model/descriptor.ts';

export const BUILTINS: readonly Descriptor[] = builtinDescriptors();
