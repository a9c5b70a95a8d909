import { type Descriptor, isSecretParam } from '../../shared/model/descriptor.ts';
import { type Call, PrivateValues } from './api.ts';

/** What `run` and `rerun` share. */
export interface JobOptions {
  param?: [name: string, value: string][];
  chunkSize?: number | string;
  skipBad?: number | 'all';
  balancer?: string;
  detach?: boolean;
}

/** What `run`, `verify` and `publish` share. */
export interface BlueprintOptions {
  /** A local YAML file of parameters, parallelism and mounts. */
  overrides?: string;
  /** Files to send under their own names, and folders to send as `folder/path`, which also fills a mount of that name. */
  sideFile?: string[];
}

export function jobQuery(
  descriptor: Descriptor,
  { param = [], chunkSize, skipBad, balancer }: JobOptions,
): Call['query'] {
  const params = Object.fromEntries(
    param.map(([name, value]) => [`p.${name}`, isSecretParam(descriptor, name) ? new PrivateValues([value]) : value]),
  );
  return { ...params, 'chunk-size': chunkSize, 'skip-bad': skipBad, balancer };
}
