import { rerunOnMongoDb } from './rerun.ts';

rerunOnMongoDb(
  'blueprints/builtins/group.test.ts',
  'blueprints/builtins/group-query.test.ts',
  'blueprints/builtins/text.test.ts',
  'engine/input/sandbox.test.ts',
);
