import { rerunOnMongoDb } from './rerun.ts';

rerunOnMongoDb('web/input.test.ts');
