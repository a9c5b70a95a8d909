import { expect, test } from 'vitest';
import { NO_LEADER } from '../../shared/jobs/status.ts';
import type { JobView } from '../../shared/jobs/view.ts';
import { readInstance } from '../../shared/platform/instance.ts';
import { Commands } from '../../web/pages/commands.ts';
import { progressModel } from '../../web/pages/job/progress.ts';
import { descriptorWith } from '../support/web.ts';

const deployed = new Commands(readInstance({}), 'https://smelt.example.com');

/** A job that is half done after a minute. */
const halfDone = (more: Partial<JobView>) =>
  ({
    createdAt: 0,
    descriptor: descriptorWith(['in']),
    movedAt: 59_000,
    input: { batches: 1, bytes: 200, closed: true },
    progress: { fraction: 0.5, mappedBytes: 100, stages: [], steps: {} },
    attempts: [{ startedAt: 0 }],
    timeline: [],
    ...more,
  }) as JobView;

const arriving = { batches: 0, bytes: 0, closed: false, arriving: { bytes: 100, expectedBytes: 200 } };

test.each([
  [{}, 'about 1m', undefined],
  [{ waitingFor: 'Other jobs fill the workers.' }, 'about 1m', undefined],
  [{ movedAt: 20_000 }, 'Stalled', { reason: 'No task has reported progress for 40s.' }],
  [{ movedAt: 20_000, input: arriving, attempts: [] }, 'Stalled', { link: { href: '/' } }],
  [{ waitingFor: NO_LEADER }, 'Stalled', { command: 'cf scale reducer -i 1' }],
])('a job with %j has the time left %s', (more, timeLeft, holdup) => {
  const model = progressModel(halfDone(more), 60_000, deployed);
  expect(model).toMatchObject({ holdup, figures: expect.arrayContaining([{ name: 'Time left', value: timeLeft }]) });
});

test('a stream with nothing to do has not stalled', () => {
  const idle = halfDone({ stream: true, movedAt: 0, attempts: [] });
  expect(progressModel(idle, 60_000, deployed)).toMatchObject({ holdup: undefined });
});

test('the commands of a deployment name it, and say which variable they need', () => {
  expect(deployed.smelt('logs j1')).toBe("smelt logs j1 --target 'https://smelt.example.com'");
  expect(deployed.curl('/api/jobs')).toMatch(
    /Bearer \$\{SMELT_TOKEN:\?.*\}" 'https:\/\/smelt.example.com\/api\/jobs'$/,
  );
});
