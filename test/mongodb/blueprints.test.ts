import { rerunOnMongoDb } from './rerun.ts';

rerunOnMongoDb('blueprints/cluster.test.ts', 'blueprints/tables.test.ts');
