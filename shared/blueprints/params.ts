import { runInNewContext } from 'node:vm';
import { type Descriptor, PARAM_TYPES, type Param, type ParamValue, type ParamValues } from '../model/descriptor.ts';
import { messageOf } from '../platform/errors.ts';
import { DURATION_HINT, parseDuration, parseSize, SIZE_HINT } from '../platform/units.ts';
import {
  AMOUNT,
  BOOLEAN,
  checkOptions,
  type Expected,
  isText,
  isTextList,
  own,
  TEXT,
} from '../platform/validation/options.ts';
import { ParamError, type Path, type Problem, quote } from '../platform/validation/problems.ts';
import { closest, suggest } from '../platform/validation/suggest.ts';
import { checkWindows } from './window-params.ts';

/**
 * Checks the parameters given for a job and adds the defaults. A name is `step.name`, or a bare `name` for every step
 * that declares it. A value is text as typed, or already of its type. Throws a `ParamError` with every problem.
 */
export function resolveParams(descriptor: Descriptor, given: Readonly<Record<string, unknown>> = {}): ParamValues {
  const steps = Object.entries(descriptor.steps);
  const known = new Set(steps.flatMap(([step, { params }]) => Object.keys(params).flatMap((n) => [n, `${step}.${n}`])));
  const problems = Object.keys(given)
    .filter((name) => !known.has(name))
    .map((name): Problem => {
      const choices = [...known].filter((choice) => choice.includes('.') === name.includes('.'));
      return { message: `${descriptor.name} has no parameter ${quote(name)}. ${suggest(name, choices)}` };
    });

  // These two are common words. Where a step declares one for itself, the bare name does not filter another's input.
  const isMeantForOthers = (name: string, param: Param | undefined): boolean =>
    ['filter', 'fields'].includes(name) &&
    param?.forFiles === true &&
    steps.some(([, { params }]) => params[name] && !params[name].forFiles);

  const values: ParamValues = {};
  for (const [step, { params }] of steps) {
    values[step] = {};
    const lookUp = (name: string): unknown =>
      own(given, `${step}.${name}`) ??
      (isMeantForOthers(name, own(params, name)) ? undefined : own(given, name)) ??
      own(params, name)?.default;
    for (const [name, param] of Object.entries(params)) {
      const label = steps.length > 1 ? `${step}.${name}` : name;
      const value = lookUp(name);
      if (value !== undefined) {
        problems.push(...problemsOf(() => Object.assign(values[step], { [name]: parseParam(label, param, value) })));
      } else if (param.required || param.requiredUnless?.every((other) => lookUp(other) === undefined)) {
        const unless = param.requiredUnless ? `, unless ${param.requiredUnless.join(' or ')} has one` : '';
        problems.push({
          message: `The parameter ${label} needs a value, as in ${label}=VALUE${unless}. ${param.description}`,
        });
      }
    }
  }
  if (problems.length === 0) problems.push(...steps.flatMap(([step]) => checkWindows(descriptor, values, step)));
  if (problems.length > 0) throw new ParamError(problems);
  return values;
}

/** Gives a value its declared type, or throws a `ParamError` that says what it should have been. */
export function parseParam(name: string, param: Param, given: unknown): ParamValue {
  const fail = (reason: string): never => {
    throw new ParamError([
      { message: `${param.type === 'secret' ? 'That' : quote(given)} will not do for ${name}: ${reason}` },
    ]);
  };
  if (param.type === 'string' && isTextList(given)) return parseParam(name, param, given.join(','));
  if (!isScalar(given)) return fail('it must be a single value.');
  const value = READERS[param.type](given, param, fail);
  const limit = (bound: number | string): ParamValue => READERS[param.type](bound, param, fail);
  if (param.min !== undefined && value < limit(param.min)) fail(`it must be at least ${param.min}.`);
  if (param.max !== undefined && value > limit(param.max)) fail(`it must be at most ${param.max}.`);
  return value;
}

/** Makes sense of a parameter's text with `read`. Whatever that throws becomes a `ParamError` that names the parameter. */
export function readParam<Result>(name: string, given: string | undefined, read: (given?: string) => Result): Result {
  try {
    return read(given);
  } catch (error) {
    const reason = messageOf(error)
      .trim()
      .replace(/(?<![.?])$/, '.');
    throw new ParamError([{ message: `${quote(given)} will not do for ${name}. ${reason}` }]);
  }
}

/** A value as a form or a command line takes it. */
export function formatParam(param: Param, value: ParamValue): string {
  return param.type === 'duration' && typeof value === 'number' ? `${value}ms` : String(value);
}

/** The declaration with a new default, which must be valid. A duration or a size stays as it was written. */
export function withDefault({ required: _, ...param }: Param, given: unknown): Param {
  const asWritten = param.type === 'duration' || param.type === 'size';
  return { ...param, default: asWritten ? formatParam(param, given as ParamValue) : parseParam('', param, given) };
}

/** What is wrong with a value that a blueprint or its settings give a parameter, if anything. */
export function checkValue(name: string, param: Param, given: unknown, path?: Path): Problem[] {
  if (param.type === 'secret') {
    return [
      { path, message: `A blueprint is shown to others, so it cannot set ${name}. Give a secret with each job.` },
    ];
  }
  return problemsOf(() => parseParam(name, param, given)).map((problem) => ({ ...problem, path }));
}

const DECLARATION: Record<keyof Param, Expected> = {
  type: TEXT,
  description: TEXT,
  default: ['text, a number, true or false', isScalar],
  required: BOOLEAN,
  requiredUnless: ['a list of parameters', isTextList],
  values: ['a list of texts', isTextList],
  matches: ['a regular expression, written as text', (value) => isText(value) && patternError(value) === undefined],
  min: AMOUNT,
  max: AMOUNT,
  forFiles: BOOLEAN,
};

/** What is wrong with a parameter's declaration. */
export function checkParam(name: string, declaration: unknown, path: Path = []): Problem[] {
  const owner = `The parameter ${quote(name)}`;
  const malformed = checkOptions(owner, declaration, DECLARATION, path);
  if (malformed.length > 0) return malformed;

  const param = declaration as Param;
  const { type, description } = param;
  const problem = (text: string): Problem[] => [{ path, message: `${owner} ${text}` }];
  if (!PARAM_TYPES.includes(type)) return problem(`needs a type. ${suggest(type ?? '', PARAM_TYPES)}`);
  if (!description) return problem('needs a description.');
  if ((type === 'enumeration') !== Boolean(param.values?.length)) {
    return problem('must have both the type "enumeration" and a list of values, or neither.');
  }
  if (param.matches !== undefined && type !== 'string') return problem('is not a string, so it cannot have matches.');
  const bounds = [param.min, param.max].filter((bound) => bound !== undefined);
  if (bounds.length > 0 && !['integer', 'number', 'duration', 'size'].includes(type)) {
    return problem(`is a ${type}, so it cannot have min or max.`);
  }
  const badBounds = bounds.flatMap((bound) => checkValue(`the range of ${name}`, { type, description }, bound, path));
  if (badBounds.length > 0 || param.default === undefined) return badBounds;
  return checkValue(`the default of ${name}`, param, param.default, path);
}

type Reader = (given: ParamValue, param: Param, fail: (reason: string) => never) => ParamValue;

const BOOLEANS: Record<string, boolean> = { true: true, yes: true, on: true, false: false, no: false, off: false };

const READERS: Record<Param['type'], Reader> = {
  string: (given, { matches, description }, fail) =>
    matches === undefined || matchesWhole(matches, String(given))
      ? String(given)
      : fail(`it is not in the form that this parameter takes. ${description}`),
  secret: (given) => String(given),
  pattern(given, _, fail) {
    const error = patternError(String(given));
    return error === undefined ? String(given) : fail(`it must be a regular expression (${error}).`);
  },
  enumeration(given, { values = [] }, fail) {
    if (values.includes(String(given))) return String(given);
    const nearest = closest(String(given), values);
    return fail(`it must be one of ${values.join(', ')}.${nearest ? ` Did you mean "${nearest}"?` : ''}`);
  },
  boolean: (given, _, fail) => own(BOOLEANS, String(given).toLowerCase()) ?? fail('it must be true or false.'),
  integer: (given, _, fail) => (Number.isSafeInteger(decimal(given)) ? decimal(given) : fail('it must be an integer.')),
  number: (given, _, fail) => (Number.isFinite(decimal(given)) ? decimal(given) : fail('it must be a number.')),
  duration: (given, _, fail) => amount(given, parseDuration) ?? fail(`it must be ${DURATION_HINT}.`),
  size: (given, _, fail) => amount(given, parseSize) ?? fail(`it must be ${SIZE_HINT}.`),
};

function isScalar(value: unknown): value is ParamValue {
  return ['string', 'number', 'boolean'].includes(typeof value);
}

/** Stricter than `Number`, which takes empty text for 0 and reads hexadecimal. */
function decimal(given: ParamValue): number {
  return /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(String(given).trim()) ? Number(given) : Number.NaN;
}

function amount(given: ParamValue, parse: (text: string) => number | undefined): number | undefined {
  if (typeof given === 'number') return given >= 0 && Number.isFinite(given) ? given : undefined;
  return parse(String(given));
}

function patternError(pattern: string): string | undefined {
  try {
    new RegExp(pattern);
    return undefined;
  } catch (error) {
    return (error as Error).message.split(': ').at(-1)?.toLowerCase();
  }
}

const MATCH_LIMIT_MS = 2000;

/** Under a time limit, because web runs this on a pattern from a submitted blueprint. */
function matchesWhole(pattern: string, text: string): boolean {
  try {
    return runInNewContext(
      'pattern.test(text)',
      { pattern: new RegExp(`^(?:${pattern})$`), text },
      { timeout: MATCH_LIMIT_MS },
    );
  } catch {
    throw new ParamError([{ message: `Matching ${quote(text)} to ${quote(pattern)} takes too long. Simplify it.` }]);
  }
}

function problemsOf(check: () => unknown): readonly Problem[] {
  try {
    check();
    return [];
  } catch (error) {
    if (error instanceof ParamError) return error.problems;
    throw error;
  }
}
