import type { Peer } from './peers/peer.ts';
import type { Smelt } from './smelt.ts';

/** One row of the table. */
export interface Finding {
  work: string;
  /** What Smelt took or gave. */
  smelt: string;
  /** The figure that it is set against, with their ratio. */
  against?: string;
  target?: string;
  outcome?: 'met' | 'missed' | 'not run' | 'failed';
}

export interface Bench {
  rounds: number;
  /** A size or a count under `--scale`. */
  scaled(full: number, least?: number): number;
  /** A path in a folder that goes when the case ends. */
  scratch(name: string): string;
  /** Starts a sandbox with default settings. When the case ends, its peak memory is noted and it is stopped. */
  sandbox(mongodb?: string): Promise<Smelt>;
  /** Starts a sandbox of the checkout that `--baseline` names, if it names one. */
  baseline(mongodb?: string): Promise<Smelt | undefined>;
  /** Starts a MongoDB server for this case, and gives its URI. */
  mongoServer(): Promise<string>;
  /** Runs when the case ends, latest first. */
  defer(cleanUp: () => unknown): void;
  duckdb: Peer;
  spark: Peer;
}

export interface Case {
  name: string;
  about: string;
  /** Throws if a result is wrong. */
  run(bench: Bench): AsyncGenerator<Finding>;
}

export const MB = 2 ** 20;

export const aim = (target: string, met: boolean): Pick<Finding, 'target' | 'outcome'> => ({
  target,
  outcome: met ? 'met' : 'missed',
});
