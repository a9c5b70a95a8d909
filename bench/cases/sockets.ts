import { statSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { io, type Socket } from 'socket.io-client';
import type { Admission, ClientEvents, ServerEvents } from '../../shared/jobs/socket.ts';
import { formatSize } from '../../shared/platform/units.ts';
import { aim, type Case, MB } from '../case.ts';
import { english } from '../inputs/text.ts';
import { formatShare, formatTime, repeat, until } from '../measure.ts';
import { type Runner, race } from '../race.ts';
import type { Smelt } from '../smelt.ts';

const SOCKETS = 200;
const TUS = { 'tus-resumable': '1.0.0', 'upload-offset': 0, 'content-type': 'application/offset+octet-stream' };

/** A resumable upload, since its job exists, and so can be watched, before the first byte is sent. */
function watchedUpload(smelt: Smelt, count: number): Runner {
  let id: string;
  let sockets: Socket<ServerEvents, ClientEvents>[];
  const states = new Map<number, string>();
  const watch = async (index: number): Promise<Socket<ServerEvents, ClientEvents>> => {
    const { url, path, ticket } = await smelt.json<Admission>('POST', '/tickets');
    const socket = io(String(url), {
      path,
      transports: ['websocket'],
      auth: { ticket },
      forceNew: true,
      reconnection: false,
    });
    return socket.on('job', ({ state }) => states.set(index, state)).emit('watch-job', id);
  };
  return {
    ...smelt.runner(`${count} sockets`, async (input, output) => {
      await text(await smelt.send('PATCH', `/uploads/${id}`, { file: input }, TUS));
      await smelt.json('GET', `/jobs/${id}?wait=true`);
      await smelt.download(id, output);
    }),
    async before(input) {
      const files = JSON.stringify({ files: [{ name: 'english.txt', size: statSync(input).size }] });
      ({ id } = await smelt.json('POST', '/uploads?blueprint=words', files, { 'content-type': 'application/json' }));
      states.clear();
      sockets = await repeat(count, watch);
      await until('every socket to hear of the job', () => states.size === count);
    },
    async after() {
      await until('every socket to hear that it is done', () =>
        [...states.values()].every((state) => state === 'done'),
      );
      for (const socket of sockets) socket.close();
      await smelt.forget();
    },
  };
}

export const sockets: Case = {
  name: 'sockets',
  about: `How much ${SOCKETS} watching sockets slow a job`,
  async *run(bench) {
    const smelt = await bench.sandbox();
    const bytes = bench.scaled(512 * MB);
    const standings = await race(bench, {
      input: english(bytes),
      format: 'csv',
      warmUp: { input: english(bench.scaled(64 * MB)), times: 1 },
      rounds: bench.rounds,
      runners: [watchedUpload(smelt, 0), watchedUpload(smelt, SOCKETS)],
    });
    const [alone, watched] = [...standings.values()] as { ms: number }[];
    const slowing = watched.ms / alone.ms - 1;
    yield {
      work: `\`words\`, ${formatSize(bytes)}, watched by ${SOCKETS} sockets on the same machine`,
      smelt: formatTime(watched.ms),
      against: `unwatched ${formatTime(alone.ms)}: ${formatShare(slowing)} slower`,
      ...aim('under 10%', slowing < 0.1),
    };
  },
};
