// One sandbox and one Chromium serve every flow. The flows are in files of their own only to keep each short.

import { describe } from 'vitest';
import { historyFlows } from './flows/history.ts';
import { jobFlows } from './flows/job.ts';
import { liveFlows } from './flows/live.ts';
import { mainFlows } from './flows/main.ts';
import { outageFlows } from './flows/outages.ts';
import { peopleFlows } from './flows/people.ts';
import { previewFlows } from './flows/preview.ts';
import { resultFlows } from './flows/result.ts';
import { startFlows } from './flows/start.ts';
import { streamFlows } from './flows/streams.ts';
import { tableFlows } from './flows/table.ts';
import { logFlows, textFlows } from './flows/text.ts';
import { usePages } from './support.ts';

const pages = usePages();

describe('the main flows', () => mainFlows(pages));
describe('starting', () => startFlows(pages));
describe('a result', () => resultFlows(pages));
describe('a table', () => tableFlows(pages));
describe('text', () => textFlows(pages));
describe('a log', () => logFlows(pages));
describe('a preview and a remedy', () => previewFlows(pages));
describe('a job', () => jobFlows(pages));
describe('a stream', () => streamFlows(pages));
describe('the history', () => historyFlows(pages));
describe('people', () => peopleFlows(pages));
describe('outages and slips', () => outageFlows(pages));
// These come last, since they leave the sandbox with other instances than it had.
describe('live pages', () => liveFlows(pages));
