import { join } from 'node:path';

export const logFolder = (dataFolder: string): string => join(dataFolder, 'logs');

/** An instance keeps its log file through restarts. */
export const logFileName = (app: string, index: number): string => `${encodeURIComponent(app)}-${index}.log`;

export const isLogOf = (app: string, file: string): boolean =>
  file.replace(/\d+\.log$/, '0.log') === logFileName(app, 0);

/** An app's JSON line, for people. Any other line stays as it is. */
export function formatLogLine(line: string): string {
  try {
    const { time, level, app, index, msg, ...rest } = JSON.parse(line);
    const details = Object.keys(rest).length > 0 ? ` ${JSON.stringify(rest)}` : '';
    return `${time} ${app}${index === undefined ? '' : `/${index}`} ${level.toUpperCase()} ${msg}${details}`;
  } catch {
    return line;
  }
}
