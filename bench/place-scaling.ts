import assert from 'node:assert/strict';
import { withNewDatabase } from '../test/support/mongod.ts';
import { aim, type Bench, type Finding } from './case.ts';
import { Deployment } from './deployment.ts';
import { formatRatio, formatTime, timed } from './measure.ts';
import { stagesOf } from './stages.ts';

const MAPPERS = 8;
const TARGET = 6.5;
/** Each mapper's share of a core, at which an emulated server can feed all of them. */
const SHARE = 1 / 32;
/** Only long words are kept. One task writes an object, or 50,000 documents, so a large result would time that task instead. */
const JOB = 'blueprint=words&p.min-length=15';

export const aboutScalingOn = (place: string): string =>
  `${MAPPERS} mappers against one on ${place}, each held to 1/${1 / SHARE} of a core`;

interface PlaceJob {
  work: string;
  /** The URI of the MongoDB server for Smelt's store. */
  server: string;
  /** The URI of the connection that holds the input and the outputs. */
  connection: string;
  input: string;
  readOutput(name: string): Promise<unknown>;
}

/** Times `words` from a place to a place, on many mappers and on one, and checks that both write the same. */
export async function placeScaling(bench: Bench, placeJob: PlaceJob): Promise<Finding> {
  const { work, server, connection, input, readOutput } = placeJob;
  const deployment = new Deployment(bench, withNewDatabase(server), SHARE, { data: { uri: connection } });
  await deployment.start(MAPPERS, ['words']);
  const run = async (output: string): Promise<void> => {
    const cpuBeforeMs = deployment.mapperCpuMs;
    const job = await deployment.run(`/jobs?${JOB}&place=@data/${input}&output=@data/${output}`);
    const cpu = formatTime(deployment.mapperCpuMs - cpuBeforeMs);
    console.error(`  ${output}, with ${cpu} of the mappers' CPU time:\n${stagesOf(job).join('\n')}`);
  };
  for (const output of ['cold', 'warm']) await run(output);
  const manyMs = await Deployment.withShare([deployment], () => timed(() => run('many')));
  await deployment.scaleDown(1);
  const oneMs = await Deployment.withShare([deployment], () => timed(() => run('one')));
  assert.deepEqual(await readOutput('many'), await readOutput('one'));
  return {
    work: `${work}, \`min-length=15\`, ${MAPPERS} mappers`,
    smelt: formatTime(manyMs),
    against: `one mapper ${formatTime(oneMs)}: **${formatRatio(oneMs / manyMs)}**`,
    ...aim(`${TARGET}x`, oneMs / manyMs >= TARGET),
  };
}
