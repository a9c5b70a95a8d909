import { messageOf } from '../../platform/errors.ts';
import { refuse } from '../../platform/validation/problems.ts';
import { shellGlobals } from './globals.ts';
import { fromShell, toShell } from './shell-types.ts';

/** A function, or its source. Either way only the source counts, as when it is sent to a server. */
// biome-ignore lint/suspicious/noExplicitAny: the server's JavaScript has no types to give its arguments
export type Code = string | ((this: any, ...args: any[]) => unknown);

export type Compiled = (this: unknown, ...args: unknown[]) => unknown;

const LEADING_COMMENTS = /^(\s|\/\/.*|\/\*[\s\S]*?\*\/)*/;
const FUNCTION = /^function\b|^(\([^)]*\)|[\w$]+)\s*=>/;

/** The code as an expression. Text that is no function is the body of one, and a method lacks only its keyword. */
function expressionOf(code: Code): string {
  const source = String(code).replace(LEADING_COMMENTS, '');
  if (FUNCTION.test(source)) return `(${source.replace(/[\s;]+$/, '')}\n)`;
  return typeof code === 'string' ? `(function () {${source}\n})` : `(function ${source.slice(source.indexOf('('))})`;
}

/** Refuses code with a syntax error, without running any of it. */
export function checkSyntax(name: string, code: Code): void {
  try {
    new Function(expressionOf(code));
  } catch (error) {
    refuse(`${name} is not valid JavaScript: ${messageOf(error)}.`);
  }
}

/**
 * Compiles functions outside strict mode, with the server's globals, `emit` and a copy of `scope` as their variables.
 * Those are parameters of an enclosing function, which V8 reads many times as fast as the globals of a new context.
 */
export function compile<Name extends string>(
  functions: Record<Name, Code>,
  scope: Record<string, unknown>,
  emit: Compiled,
): Record<Name, Compiled> {
  const variables: Record<string, unknown> = { ...shellGlobals(), emit };
  const assignments: string[] = [];
  for (const [name, value] of Object.entries(scope)) {
    variables[name] = toShell(fromShell(value));
    if (typeof value === 'function') assignments.push(`${name} = ${expressionOf(value as Code)};`);
  }
  const members = Object.entries<Code>(functions).map(([name, code]) => `${name}: ${expressionOf(code)}`);
  const body = `${assignments.join('\n')}\nreturn {${members.join(',\n')}};`;
  return new Function(...Object.keys(variables), body)(...Object.values(variables));
}
