import { runApp } from '../../shared/jobs/run-app.ts';

const stops = {
  clean: async (log) => log.info('Handed back'),
  hang: () => new Promise(() => {}),
  fail: () => Promise.reject(new Error('Could not stop')),
};

runApp('mapper', async ({ log, settings }) => {
  setInterval(() => {}, 1000);
  process.on('SIGUSR2', () => Promise.reject(new Error(`Careless with ${settings.token}`)));
  return () => stops[process.argv[2]](log);
});
