import { runApp } from '../shared/platform/app.ts';
import { startNotifier } from './server.ts';

runApp('notifier', async (app) => (await startNotifier(app)).stop);
