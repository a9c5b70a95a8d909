/// <reference types="node" preserve="true" />
// The public API: what `import … from 'smelt-mapreduce'` gives a blueprint's author.

export { KeyTable } from '../columns/key-table.ts';
export { findColumn } from '../columns/names.ts';
export { bigPowerOfTen, type Exact, POWERS_OF_TEN, readNumber } from '../columns/number.ts';
export { LIMBS, MOST_LIMB_TERMS, NO_LIMBS, NumberColumn, unitsOf } from '../columns/number-column.ts';
export { utf8Text } from '../columns/string-codec.ts';
export { toJson, toLine } from '../columns/text.ts';
export { BATCH_ROWS, CsvBatches, type Fields } from '../formats/csv/batches.ts';
export { CsvRows } from '../formats/csv/rows.ts';
export { JsonFields } from '../formats/json/fields.ts';
export { jsonField } from '../formats/json/parse.ts';
export { type RecordReader, readRecords } from '../formats/records.ts';
export { Decimal, type Key, type Row, type Value } from '../model/data.ts';
export type { Grouping, Param } from '../model/descriptor.ts';
export { BadRecord, type Place } from '../model/failure.ts';
export type { Chunk, CsvLayout, Format, NumberStyle } from '../model/input-options.ts';
export type { Combiner, Context, Emit, Scanner } from '../operators/step.ts';
export { TokenCounter } from '../operators/tokenise/token-counter.ts';
export { max, mean, min, sum, together, top } from './combiners.ts';
export { mapReduce, source } from './define.ts';
export type { Params, StepBlueprint, ValuesOf } from './definition.ts';
export { eachRecord } from './each-record.ts';
export { columnList, csvParams } from './format-params.ts';
export { type Blueprint, type PipelineBlueprint, pipeline } from './pipeline.ts';
export { windowOf } from './window.ts';
