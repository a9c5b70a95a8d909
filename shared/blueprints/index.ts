/// <reference types="node" preserve="true" />
// The public API: what `import … from 'smelt-mapreduce'` gives a blueprint's author.

export type { ColumnBatch } from '../columns/column-batch.ts';
export type { Combiner } from '../model/combiner.ts';
export { Binary, BsonValue, Decimal, DocumentKey, type Key, ObjectId, type Row, type Value } from '../model/data.ts';
export type { Grouping, Param } from '../model/descriptor.ts';
export { BadRecord, type Place } from '../model/failure.ts';
export type { Chunk, Schema } from '../model/input-options.ts';
export type { Context, Emit, Scanner } from '../operators/step.ts';
export type { Chain } from './chains/chain.ts';
export type { ChainContext } from './chains/functions.ts';
export type { Groups, WindowOptions } from './chains/groups.ts';
export { input } from './chains/input.ts';
export { count, distinct, max, mean, median, min, percentile, sum, together, top } from './combiners.ts';
export { mapReduce, source } from './define.ts';
export type { Params, StepBlueprint, ValuesOf } from './definition.ts';
export { mongoMapReduce } from './mongodb/map-reduce.ts';
export { type Blueprint, type PipelineBlueprint, pipeline } from './pipeline.ts';
export { windowOf } from './window.ts';
