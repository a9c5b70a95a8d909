import { runApp } from '../shared/jobs/run-app.ts';
import { startWorker } from '../shared/worker/worker.ts';
import { joinElection } from './election.ts';
import { lead } from './leader.ts';

runApp('reducer', async (app) => {
  const [stopWorker, resign] = await Promise.all([startWorker(app, 'reducer'), joinElection(app, lead)]);
  return async () => {
    // The order matters: the leader must still be running to commit what its own worker reports as it stops.
    await stopWorker();
    await resign();
  };
});
