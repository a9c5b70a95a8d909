import { runApp } from '../shared/app/app.ts';
import { startWorker } from '../shared/worker/worker.ts';

runApp('mapper', (app) => startWorker(app, 'mapper'));
