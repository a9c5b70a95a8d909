import { BALANCERS } from '../../model/job.ts';
import { parseDuration, parseSize } from '../../platform/units.ts';
import { isObject } from '../../platform/validation/options.ts';
import { assertNoProblems, type Path, type Problem, quote } from '../../platform/validation/problems.ts';
import { suggest } from '../../platform/validation/suggest.ts';
import { parseYaml } from '../../platform/validation/yaml.ts';

/** A value is drawn evenly from between the two, both included. */
export type Spread = readonly [least: number, most: number];

/** Reads a YAML value, whose scalars are all text. It gives `undefined` for one that is not `expected`. */
interface Kind<Value> {
  expected: string;
  read(value: unknown, path: Path, problems: Problem[]): Value | undefined;
}

/** A key's kind, and its value when it is left out. Without one, the key is required. */
type Key<Value> = [kind: Kind<Value>, fallback?: Value];
type Keys = Record<string, Key<unknown>>;
type Values<Table extends Keys> = { [Name in keyof Table]: Table[Name][0] extends Kind<infer Value> ? Value : never };

const NEVER = Number.POSITIVE_INFINITY;
const MAX_WORKERS = 10_000;
const MAX_TASKS = 5_000_000;

const scalar = <Value>(expected: string, parse: (text: string) => Value | undefined): Kind<Value> => ({
  expected,
  read: (value) => (typeof value === 'string' ? parse(value) : undefined),
});

const within = (value: number | undefined, least: number, most = Number.MAX_SAFE_INTEGER): number | undefined =>
  value !== undefined && value >= least && value <= most ? value : undefined;

const plain = (text: string): number | undefined =>
  /^-?[\d_]*\.?\d+(e\d+)?$/i.test(text) ? Number(text.replaceAll('_', '')) : undefined;

const number = (least: number, most: number): Kind<number> =>
  scalar(`a number from ${least} to ${most}`, (text) => within(plain(text), least, most));

const whole = (least: number, most: number): Kind<number> =>
  scalar(`a whole number from ${least} to ${most}`, (text) =>
    Number.isInteger(plain(text)) ? within(plain(text), least, most) : undefined,
  );

const weight = (least: number): Kind<number> =>
  scalar(`a whole number of ${least} or more, or a size such as 96M`, (text) =>
    /^\d+\.\d+$/.test(text) ? undefined : within(parseSize(text), least),
  );

const time = (leastMs: number): Kind<number> =>
  scalar(`a number of seconds, or a duration such as 250ms or 2m${leastMs > 0 ? ', above zero' : ''}`, (text) => {
    const seconds = plain(text);
    return within(seconds === undefined ? parseDuration(text) : Math.round(seconds * 1000), leastMs);
  });

const oneOf = <Name extends string>(names: readonly Name[]): Kind<Name> =>
  scalar(`one of ${names.join(', ')}`, (text) => names.find((name) => name === text));

const text = scalar('a name', (name) => name || undefined);
const flag = scalar('true or false', (word) => word === 'true' || (word === 'false' ? false : undefined));

const spread = (kind: Kind<number>): Kind<Spread> => ({
  expected: `${kind.expected}, or a range written [least, most]`,
  read(value, path, problems) {
    const ends = Array.isArray(value) && value.length === 2 ? value : [value, value];
    const [least, most] = ends.map((end) => kind.read(end, path, problems));
    return least !== undefined && most !== undefined && least <= most ? [least, most] : undefined;
  },
});

function readValue<Value>(kind: Kind<Value>, value: unknown, path: Path, problems: Problem[]): Value {
  const read = kind.read(value, path, problems);
  const name = path.findLast((part) => typeof part === 'string') ?? 'The scenario';
  const subject = typeof path.at(-1) === 'number' ? `An entry of ${name}` : name;
  if (read === undefined)
    problems.push({ path, message: `${subject} is ${quote(value ?? '')}. It must be ${kind.expected}.` });
  return read as Value;
}

const listOf = <Value>(kind: Kind<Value>): Kind<Value[]> => ({
  expected: 'a list',
  read: (value, path, problems) =>
    Array.isArray(value) ? value.map((item, index) => readValue(kind, item, [...path, index], problems)) : undefined,
});

const byName = <Value>(kind: Kind<Value>): Kind<Record<string, Value>> => ({
  expected: 'a mapping of names to values',
  read: (value, path, problems) =>
    isObject(value)
      ? Object.fromEntries(
          Object.entries(value).map(([name, each]) => [name, readValue(kind, each, [...path, name], problems)]),
        )
      : undefined,
});

const mapping = <Table extends Keys>(example: string, table: Table): Kind<Values<Table>> => ({
  expected: `a mapping such as ${example}`,
  read(value, path, problems) {
    if (!isObject(value)) return undefined;
    for (const name of Object.keys(value).filter((key) => !Object.hasOwn(table, key))) {
      problems.push({
        path: [...path, name],
        message: `There is no key ${quote(name)}. ${suggest(name, Object.keys(table))}`,
      });
    }
    const entries = Object.entries(table).map(([name, [kind, fallback]]) => {
      if (Object.hasOwn(value, name)) return [name, readValue(kind, value[name], [...path, name], problems)];
      if (fallback === undefined) problems.push({ path, message: `${name} is missing. Write it as in ${example}.` });
      return [name, fallback];
    });
    return Object.fromEntries(entries);
  },
});

const WORKER = {
  capacity: [weight(0)],
  count: [whole(1, MAX_WORKERS), 1],
  blueprintCapacity: [byName(weight(0)), {}],
  speed: [number(0.001, 1000), 1],
  joins: [time(0), 0],
  dies: [time(0), NEVER],
  quits: [time(0), NEVER],
  freezes: [time(0), NEVER],
  thaws: [time(0), NEVER],
} satisfies Keys;

const JOB = {
  tasks: [whole(0, MAX_TASKS)],
  weight: [spread(weight(1)), [1, 1]],
  duration: [spread(time(1)), [1000, 1000]],
  balancer: [oneOf(BALANCERS), 'fair-weight'],
  limit: [weight(1), NEVER],
  name: [text, ''],
  starts: [time(0), 0],
  divisible: [flag, false],
  failures: [number(0, 1), 0],
} satisfies Keys;

const SCENARIO = {
  workers: [listOf(mapping('{ capacity: 300 }', WORKER))],
  jobs: [listOf(mapping('{ tasks: 100, weight: 5 }', JOB))],
  seed: [whole(-(2 ** 31), 2 ** 32), 1],
  writeTime: [time(1), 10],
  lostMessages: [number(0, 1), 0],
  failedWrites: [number(0, 0.9), 0],
  leaderChanges: [listOf(time(0)), []],
} satisfies Keys;

/** Times are milliseconds from the start, and infinite for what never happens. */
export type Scenario = Values<typeof SCENARIO>;
export type WorkerScenario = Values<typeof WORKER>;
export type JobScenario = Values<typeof JOB>;

/** Throws a `BlueprintError` that lists every problem, each with its file and line. */
export function readScenario(file: string, yaml: string): Scenario {
  const { value, locate } = parseYaml(file, yaml);
  const problems: Problem[] = [];
  const kind = mapping('{ workers: [{ capacity: 300 }], jobs: [{ tasks: 100 }] }', SCENARIO);
  const scenario = readValue(kind, value, [], problems);
  assertNoProblems(locate(problems));
  assertNoProblems(locate([...oversized(scenario)]));
  return scenario;
}

function* oversized({ workers, jobs }: Scenario): Generator<Problem> {
  if (workers.reduce((sum, { count }) => sum + count, 0) > MAX_WORKERS) {
    yield { path: ['workers'], message: `A scenario may have ${MAX_WORKERS} workers in all. Use fewer.` };
  }
  if (jobs.reduce((sum, { tasks }) => sum + tasks, 0) > MAX_TASKS) {
    yield { path: ['jobs'], message: `A scenario may have ${MAX_TASKS} tasks in all. Use fewer.` };
  }
}
