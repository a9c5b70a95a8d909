import { type DestinationStream, type Logger, pino } from 'pino';
import { scrub } from './secrets.ts';

export type { Logger };

// Cloud Foundry drops a whole second of lines once an instance passes 16 KB in one. Burst plus rate stays below that.
const BURST_BYTES = 9000;
const BYTES_PER_SECOND = 6000;
/** Only warnings and errors may spend this last part of the allowance. */
const RESERVED_BYTES = 4500;
const LONGEST_TEXT = 2000;

export interface LogOptions {
  level: string;
  /** On every line, such as the app's name. */
  fields?: Record<string, unknown>;
  secrets?: readonly string[];
  output?: DestinationStream;
}

/** JSON lines on standard output. For one job's lines, use `log.child({ job: id })`. */
export function createLog({ level, fields = {}, secrets = [], output = process.stdout }: LogOptions): Logger {
  const tidy = (_key: string, value: unknown): unknown => {
    if (typeof value !== 'string') return value;
    const text = scrub(value, secrets);
    return text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}…` : text;
  };
  const log: Logger = pino(
    {
      level,
      base: fields,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      hooks: { streamWrite: (line) => `${JSON.stringify(JSON.parse(line), tidy)}\n` },
    },
    rationed(output, (dropped) =>
      log[level === 'error' ? 'error' : 'warn']({ dropped }, 'Lines were dropped to stay under the log rate limit'),
    ),
  );
  return log;
}

/** A token bucket. A second after it first drops a line, it reports how many it has dropped. */
function rationed(output: DestinationStream, report: (dropped: number) => void): DestinationStream {
  let allowance = BURST_BYTES;
  let filledAt = performance.now();
  let dropped = 0;
  let reporting = false;
  const flush = (): void => {
    reporting = true;
    report(dropped);
    reporting = false;
    dropped = 0;
  };
  return {
    write(line) {
      const now = performance.now();
      allowance = Math.min(BURST_BYTES, allowance + ((now - filledAt) * BYTES_PER_SECOND) / 1000);
      filledAt = now;
      const bytes = Buffer.byteLength(line);
      if (reporting || allowance - bytes >= (/^\{"level":"(debug|info)"/.test(line) ? RESERVED_BYTES : 0)) {
        allowance -= bytes;
        output.write(line);
      } else if (dropped++ === 0) setTimeout(flush, 1000).unref();
    },
  };
}
