import { runApp } from '../shared/jobs/run-app.ts';
import { startWorker } from '../shared/worker/worker.ts';
import { joinElection } from './election.ts';
import { lead } from './leader.ts';

runApp('reducer', async (app) => {
  const [stopWorker, resign] = await Promise.all([startWorker(app, 'reducer'), joinElection(app, lead)]);
  return async () => {
    // In this order, so that a leader commits what its own worker hands in.
    await stopWorker();
    await resign();
  };
});
