import { runApp } from '../shared/app/app.ts';
import { startNotifier } from './server.ts';

runApp('notifier', async (app) => (await startNotifier(app)).stop);
