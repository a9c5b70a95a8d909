/// <reference types="node" preserve="true" />
// The test kit: what `import … from 'smelt-mapreduce/testing'` gives a blueprint's author.
export { JobFailed } from '../model/failure.ts';
export { BlueprintError } from '../platform/validation/problems.ts';
export { file, type TestFile, type TestInput } from './testing/input.ts';
export { type Outcome, run, runStream, type TestOptions } from './testing/run.ts';
export { checkStable } from './testing/stable.ts';
export type { Subject } from './testing/subject.ts';
