// The public API: what `import … from 'smelt-mapreduce'` gives a blueprint's author.
export { BadRecord, type Place } from '../engine/failure.ts';
export type { Chunk, Format } from '../engine/input/format.ts';
export { Decimal, type Key, type Row, type Value } from '../engine/rows/data.ts';
export type { Combiner, Context, Emit, Scanner } from '../engine/step.ts';
export { KeyTable } from '../engine/tables/key-table.ts';
export { TokenCounter } from '../engine/tables/token-counter.ts';
export { max, mean, min, sum, together, top } from './combiners.ts';
export { mapReduce, source } from './define.ts';
export type { Params, StepBlueprint, ValuesOf } from './definition.ts';
export type { Grouping, Param } from './descriptor.ts';
export { type Blueprint, type PipelineBlueprint, pipeline } from './pipeline.ts';
export { windowOf } from './window.ts';
