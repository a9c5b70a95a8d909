/// <reference types="node" preserve="true" />
// The public API: what `import … from 'smelt-mapreduce'` gives a blueprint's author.
export { BadRecord, type Place } from '../engine/failure.ts';
export { findColumn } from '../engine/input/columns.ts';
export { BATCH_ROWS, CsvBatches, type Fields } from '../engine/input/csv-batches.ts';
export { CsvRows } from '../engine/input/csv-rows.ts';
export type { Chunk, CsvLayout, Format, NumberStyle } from '../engine/input/format.ts';
export { jsonField } from '../engine/input/json.ts';
export { JsonFields } from '../engine/input/json-fields.ts';
export { bigPowerOfTen, type Exact, POWERS_OF_TEN, readNumber } from '../engine/input/number.ts';
export { LIMBS, MOST_LIMB_TERMS, NO_LIMBS, NumberColumn, unitsOf } from '../engine/input/number-column.ts';
export { type RecordReader, readRecords } from '../engine/input/records.ts';
export { Decimal, type Key, type Row, type Value } from '../engine/rows/data.ts';
export { utf8Text } from '../engine/rows/string-codec.ts';
export { toJson, toLine } from '../engine/rows/text.ts';
export type { Combiner, Context, Emit, Scanner } from '../engine/step.ts';
export { KeyTable } from '../engine/tables/key-table.ts';
export { TokenCounter } from '../engine/tables/token-counter.ts';
export { max, mean, min, sum, together, top } from './combiners.ts';
export { mapReduce, source } from './define.ts';
export type { Params, StepBlueprint, ValuesOf } from './definition.ts';
export type { Grouping, Param } from './descriptor.ts';
export { eachRecord } from './each-record.ts';
export { columnList, csvParams } from './format-params.ts';
export { type Blueprint, type PipelineBlueprint, pipeline } from './pipeline.ts';
export { windowOf } from './window.ts';
