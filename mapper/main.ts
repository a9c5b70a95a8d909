import { runApp } from '../shared/platform/app.ts';
import { startWorker } from '../shared/worker/worker.ts';

runApp('mapper', (app) => startWorker(app, 'mapper'));
