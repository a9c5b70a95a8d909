import { parseJson } from '../formats/json/parse.ts';

/** With these, a MongoDB filter has the server run JavaScript. */
const CODE_OPERATORS = ['$where', '$function', '$accumulator'];

/** The first operator that runs code in the filters among a request's parameters, which are by `name` or `step.name`. */
export function codeInFilters(params: Record<string, string>): string | undefined {
  const unseen = Object.entries(params).flatMap(([name, text]) => (/(^|\.)filter$/.test(name) ? [parsed(text)] : []));
  for (const value of unseen) {
    for (const [name, part] of typeof value === 'object' && value !== null ? Object.entries(value) : []) {
      if (CODE_OPERATORS.includes(name)) return name;
      unseen.push(part);
    }
  }
  return undefined;
}

/** Text that is not JSON never reaches a server. */
function parsed(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}
