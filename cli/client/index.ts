/// <reference types="node" preserve="true" />
// The public API of `smelt-mapreduce/client`. The command is built on the other files of this folder too.

export type { JobView } from '../../shared/jobs/view.ts';
export type { Key, Row, Value } from '../../shared/model/data.ts';
export { CommandError as SmeltError } from '../errors.ts';
export { type Client, type ConnectOptions, connect, type RunOptions } from './client.ts';
export type { Job, JobResult, RowOptions, WaitOptions } from './job.ts';
export { JobError } from './outcome.ts';
export { file, type Input, type Inputs, records } from './program-inputs.ts';
