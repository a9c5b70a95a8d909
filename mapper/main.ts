import { runApp } from '../shared/jobs/run-app.ts';
import { startWorker } from '../shared/worker/worker.ts';

runApp('mapper', (app) => startWorker(app, 'mapper'));
