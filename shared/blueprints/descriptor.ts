/** A blueprint as JSON: all that web and the leader know of it, since neither runs its code. */
export interface Descriptor {
  name: string;
  description?: string;
  /** A plain MapReduce has one step, fed by the topic `input` and feeding the topic `result`. */
  steps: Record<string, StepDescriptor>;
  topics: Record<string, Topic>;
}

export interface StepDescriptor {
  /** Has `combine` or `reduce`, so its rows are grouped by key. */
  keyed: boolean;
  /** Sets an order other than by key for its rows, where they are a result. */
  ordered: boolean;
  /** Has `generate` and no inlet. Its parameters include `every` (milliseconds) and `ticks` (0: until closed). */
  source: boolean;
  /** Port names, each with its record type (`any` if it declares none). */
  inlets: Record<string, string>;
  outlets: Record<string, string>;
  /** The most tasks that may run the step at once. */
  parallelism?: number;
}

export interface Port {
  step: string;
  port: string;
}

export type Grouping = 'shuffle' | 'all' | 'global' | { fields: string[] };

/** With no producer it is an input of the job. With no consumer it is a result. */
export interface Topic {
  producers: Port[];
  consumers: Port[];
  grouping: Grouping;
}

/** Checked values by step, then by parameter, defaults included. Durations are milliseconds and sizes bytes. */
export type ParamValues = Record<string, Record<string, string | number | boolean | undefined>>;
