// The step that sorts and searches a large result for a reader. Its chunks are blocks of stored rows.
import { BlockCursor } from '../../columns/block-cursor.ts';
import type { Key, Value } from '../../model/data.ts';
import type { ParamValues } from '../../model/descriptor.ts';
import type { RowLayout } from '../../model/run.ts';
import { type Arrangement, Arranger } from '../../operators/arrange/arranger.ts';
import type { Emit } from '../../operators/step.ts';
import { rowAt } from '../../shuffle/result-table.ts';
import { mapReduce, withEngineOptions } from '../define.ts';

export const arrangeParams = (
  { keyColumns, valueColumn, fields }: RowLayout,
  arrangement: Arrangement,
): Record<string, string> => ({
  layout: JSON.stringify({ keyColumns, valueColumn, fields }),
  arrangement: JSON.stringify(arrangement),
});

const arrangerOf = ({ layout, arrangement }: ParamValues[string]): Arranger =>
  new Arranger(JSON.parse(String(layout)), JSON.parse(String(arrangement)));

const step = mapReduce({
  params: {
    layout: { type: 'string', required: true, description: 'How the rows spread over columns, as JSON.' },
    arrangement: { type: 'string', required: true, description: 'The sort and the search, as JSON.' },
  },
  input: 'bytes',
  scan(emit: Emit<Key, Value>, { params }) {
    const arranger = arrangerOf(params);
    return {
      scan({ bytes, line }) {
        let rows = 0;
        for (const cursor = new BlockCursor(bytes); cursor.next(); rows++) {
          const row = rowAt(cursor);
          if (arranger.keeps(row)) emit(row.key, arranger.valueOf(row, line - 1 + rows));
        }
        return rows;
      },
    };
  },
});

export default withEngineOptions(step, {
  orderParam: 'arrangement',
  operators(values) {
    const arranger = arrangerOf(values);
    return { order: (key, value) => arranger.orderOf(key, value as Value) };
  },
});
