import { rerunOnMongoDb } from './rerun.ts';

rerunOnMongoDb('pages/browser.test.ts');
