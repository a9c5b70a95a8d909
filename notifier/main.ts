import { runApp } from '../shared/jobs/run-app.ts';
import { startNotifier } from './server.ts';

runApp('notifier', async (app) => (await startNotifier(app)).stop);
