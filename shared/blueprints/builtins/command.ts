import type { Key, Value } from '../../model/data.ts';
import { NO_REDUCE, type Shuffled, StreamingTask, secondaryKeyOf } from '../../operators/programs/streaming.ts';
import type { StepContext } from '../../operators/user-code/context.ts';
import { type Emit, mapReduce } from '../index.ts';

export default mapReduce({
  description: "Runs any programs as map, combine and reduce, by Hadoop Streaming's contract.",
  example: "smelt run command in.txt -p map='python3 m.py' -p reduce='python3 r.py' --side-file m.py --side-file r.py",
  params: {
    map: { type: 'string', default: 'cat', description: 'A command that reads lines, and prints KEY<tab>VALUE lines.' },
    reduce: {
      type: 'string',
      description: `A command that reads those lines sorted by key. ${NO_REDUCE} leaves them in input order.`,
    },
    combine: { type: 'string', description: 'A command like reduce, which shrinks the output of each map task.' },
    setup: { type: 'string', description: 'A command that runs once on each worker, to install what the others need.' },
    'single-reducer': { type: 'boolean', default: false, description: 'Gives every key to one run of reduce.' },
    timeout: { type: 'duration', min: '1ms', description: 'How long a program may go without reading or printing.' },
  },
  timeout: ({ timeout }) => timeout,
  setup: (context) => new StreamingTask(context as unknown as StepContext),
  map: (record: Value, emit: Emit<Key, Shuffled>, { state }) => state.map(record, emit),
  sortValues: secondaryKeyOf,
  reduce: (key, values, { state }) => state.reduce(key as string, values),
  teardown: (emit, { state }) => state.finish(emit),
});
