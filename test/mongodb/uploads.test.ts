import { rerunOnMongoDb } from './rerun.ts';

rerunOnMongoDb('web/input.test.ts', 'web/long-rows.test.ts', 'cli/files.test.ts');
