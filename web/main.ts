import { fileURLToPath } from 'node:url';
import { runApp } from '../shared/jobs/run-app.ts';
import { startWeb } from './server.ts';

runApp('web', async (app) => (await startWeb(app, fileURLToPath(new URL('.', import.meta.url)))).stop);
