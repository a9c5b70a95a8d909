import { rerunOnMongoDb } from './rerun.ts';

rerunOnMongoDb('client/client.test.ts', 'blueprints/command.test.ts');
