import { existsSync } from 'node:fs';
import { connectionOf, isPlace, splitNamed } from '../../shared/connectors/places/parse.ts';
import { formatS3Url, parseS3Url } from '../../shared/platform/s3-url.ts';
import { UsageError } from '../errors.ts';
import { PrivateValues, type Query } from './api.ts';
import type { Where } from './connect.ts';

export interface PlaceOptions {
  outputMode?: string;
  overwrite?: boolean;
}

/** A folder on this machine whose name starts with `@` wins over a connection of that name. */
export function namesPlace(written: string): boolean {
  const connection = connectionOf(written);
  return isPlace(written) && !(connection !== undefined && existsSync(`@${connection}`));
}

/** Whether an INPUT argument is `PLACE` or `NAME=PLACE`. */
export const isPlaceArgument = (arg: string): boolean => !existsSync(arg) && namesPlace(splitNamed(arg).place);

/** The options that name a job's places to web. */
export function placeQuery(
  inputs: string[],
  outputs: { result: string; place?: string }[],
  options: PlaceOptions & Where & { format?: string },
): Query {
  const complete = (written: string): string => {
    const { name, place } = splitNamed(written);
    // A deployment gets only the credentials that the user writes in the URL.
    const full = place.startsWith('s3://') && !options.target ? withAwsVariables(place) : place;
    return name === undefined ? full : `${name}=${full}`;
  };
  return {
    place: new PrivateValues(inputs.map(complete)),
    output: new PrivateValues(outputs.flatMap(({ result, place }) => (place ? [complete(`${result}=${place}`)] : []))),
    'output-mode': options.outputMode,
    'output-format': options.format !== 'table' && outputs.some(({ place }) => place) ? options.format : undefined,
    overwrite: options.overwrite,
  };
}

/** Fills in what an S3 URL leaves out. Keys and their session token go together. */
function withAwsVariables(url: string): string {
  const { env } = process;
  try {
    const { server, key } = parseS3Url(url);
    const keys = !server.accessKeyId && {
      accessKeyId: env.AWS_ACCESS_KEY_ID,
      secretAccessKey: env.AWS_SECRET_ACCESS_KEY,
      sessionToken: env.AWS_SESSION_TOKEN,
    };
    const endpoint = server.endpoint || env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL;
    const region = server.region || env.AWS_REGION || env.AWS_DEFAULT_REGION;
    return formatS3Url({ ...server, ...keys, endpoint, region }, key);
  } catch (error) {
    throw new UsageError((error as Error).message);
  }
}
