// The step that sorts and searches a large result for a reader. Its chunks are blocks of stored rows.

import { BlockCursor, rowAt } from '../../columns/block-cursor.ts';
import type { Key, Value } from '../../model/data.ts';
import type { ParamValues } from '../../model/descriptor.ts';
import { Arranger } from '../../operators/arrange/arranger.ts';
import type { Emit } from '../../operators/step.ts';
import { mapReduce, withEngineOptions } from '../define.ts';
import { type InternalRequests, requestParams } from './requests.ts';

function arrangerOf({ request }: ParamValues[string]): Arranger {
  const { layout, arrangement }: InternalRequests['arrange-rows'] = JSON.parse(String(request));
  return new Arranger(layout, arrangement);
}

const step = mapReduce({
  params: requestParams,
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
  operators(values) {
    const arranger = arrangerOf(values);
    return { order: (key, value) => arranger.orderOf(key, value as Value) };
  },
});
