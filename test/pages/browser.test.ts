// One sandbox and one Chromium serve every flow. The flows are in files of their own only to keep each short.

import { describe } from 'vitest';
import { jobFlows } from './flows/job.ts';
import { liveFlows } from './flows/live.ts';
import { mainFlows } from './flows/main.ts';
import { outageFlows } from './flows/outages.ts';
import { peopleFlows } from './flows/people.ts';
import { resultFlows } from './flows/result.ts';
import { startFlows } from './flows/start.ts';
import { tableFlows } from './flows/table.ts';
import { usePages } from './support.ts';

const pages = usePages();

describe('the main flows', () => mainFlows(pages));
describe('starting', () => startFlows(pages));
describe('a result', () => resultFlows(pages));
describe('a table', () => tableFlows(pages));
describe('a job', () => jobFlows(pages));
describe('people', () => peopleFlows(pages));
describe('outages and slips', () => outageFlows(pages));
describe('live pages', () => liveFlows(pages));
