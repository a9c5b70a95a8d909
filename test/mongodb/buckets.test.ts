import { rerunOnMongoDb } from './rerun.ts';

rerunOnMongoDb('places/buckets.test.ts');
