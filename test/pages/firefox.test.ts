import { describe } from 'vitest';
import { launchFirefox } from '../support/browser.ts';
import { mainFlows } from './flows/main.ts';
import { pickingFlow } from './flows/preview.ts';
import { markingFlow } from './flows/text.ts';
import { usePages } from './support.ts';

const pages = usePages(launchFirefox);

describe('the main flows, in Firefox', () => mainFlows(pages));
describe('a concordance, in Firefox', () => markingFlow(pages));
describe('a table, in Firefox', () => pickingFlow(pages));
