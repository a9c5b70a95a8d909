import { describe } from 'vitest';
import { launchFirefox } from '../support/browser.ts';
import { mainFlows } from './flows/main.ts';
import { usePages } from './support.ts';

const pages = usePages(launchFirefox);

describe('the main flows, in Firefox', () => mainFlows(pages));
