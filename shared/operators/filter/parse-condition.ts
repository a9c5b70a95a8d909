import jsep from 'jsep';

export type Operand =
  /** With `period`, it stands for the name of the calendar period that holds the column's date. */
  | { kind: 'column'; name: string; period?: string }
  | { kind: 'text' | 'number' | 'boolean'; text: string }
  | { kind: 'null' };

export type Comparison = '=' | '<' | '<=' | '>' | '>=';

/** A SQL condition, in which `between`, `<>` and the negated operators are spelt out with `and` and `not`. */
export type Condition =
  | { kind: 'and' | 'or'; parts: Condition[] }
  | { kind: 'not'; condition: Condition }
  | { kind: 'compare'; operator: Comparison; left: Operand; right: Operand }
  | { kind: 'in'; operand: Operand; list: Operand[] }
  | { kind: 'like' | 'ilike'; operand: Operand; pattern: string }
  | { kind: 'is null'; operand: Operand };

const COMPARISONS = ['=', '==', '<>', '!=', '<', '<=', '>', '>=', 'is', 'is not'];
const NEGATABLE = ['in', 'like', 'ilike', 'between'];
/** Stands for the `and` of a `between`, which binds tighter than any other operator. */
const RANGE = '…';
/** From the loosest to the tightest. */
const PRECEDENCE = [
  ['or'],
  ['and'],
  ['not'],
  [...COMPARISONS, ...NEGATABLE, ...NEGATABLE.map((operator) => `not ${operator}`)],
  [RANGE],
];

const QUOTED = /(?:(?:date|timestamp)\s*)?'((?:[^']|'')*)'|"((?:[^"]|"")*)"/iy;
const NUMBER = /[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d\d?)?(?![\p{L}\d_.])/iuy;
const NOT = /(?=not[\s("'])/y;
const QUOTED_OR_KEYWORDS =
  /'[^']*'|"[^"]*"|(?<![\p{L}\d_.$])(is\s+not|(?:not\s+)?(?:in|i?like|between)|and|or|not|is|null|true|false)(?![\p{L}\d_.$])/giu;

// jsep parses JavaScript's expressions unless it is given other operators and tokens.
jsep.removeAllBinaryOps();
jsep.removeAllUnaryOps();
jsep.addIdentifierChar('.');
for (const [level, operators] of PRECEDENCE.entries()) {
  for (const operator of operators) jsep.addBinaryOp(operator, level + 1, operator === 'not');
}
jsep.hooks.add('gobble-token', function (env) {
  const take = (token: RegExp): RegExpExecArray | null => {
    token.lastIndex = this.index;
    const match = token.exec(this.expr);
    if (match) this.index = token.lastIndex;
    return match;
  };
  const [quoted, text, name] = take(QUOTED) ?? [];
  const [number] = quoted ? [] : (take(NUMBER) ?? []);
  if (text !== undefined) env.node = { type: 'Text', text: text.replaceAll("''", "'") };
  else if (name !== undefined) env.node = { type: 'Identifier', name: name.replaceAll('""', '"') };
  else if (number) env.node = { type: 'Number', text: number };
  // jsep's unary operators bind tightest and SQL's `not` binds loosely, so it is a binary one with nothing on its left.
  else if (take(NOT)) env.node = { type: 'Nothing' };
});

/** Parses a condition in SQL's spelling. Throws an error that says what is wrong with it. */
export function parseCondition(text: string): Condition {
  let isInBetween = false;
  const lowered = text.replace(QUOTED_OR_KEYWORDS, (token, keyword?: string) => {
    if (!keyword) return token;
    const operator = keyword.toLowerCase().replace(/\s+/, ' ');
    const endsRange = isInBetween && operator === 'and';
    isInBetween = operator.endsWith('between');
    return endsRange ? ` ${RANGE} ` : operator;
  });
  // jsep takes a word for an operator only if something follows it.
  return conditionOf(jsep(`${lowered} `));
}

const not = (condition: Condition): Condition => ({ kind: 'not', condition });

function conditionOf(node: jsep.Expression): Condition {
  if (node.type !== 'BinaryExpression') {
    throw new Error(
      `It must be comparisons, such as kind = 'member' or seconds > 600, joined by "and" or "or". A name with spaces or signs goes in double quotes`,
    );
  }
  const { operator, left, right } = node as jsep.BinaryExpression;
  if (operator === 'and' || operator === 'or')
    return { kind: operator, parts: [conditionOf(left), conditionOf(right)] };
  if (operator === 'not' && left.type === 'Nothing') return not(conditionOf(right));
  const isNegated = /^not | not$|^<>$|^!=$/.test(operator);
  const condition = comparisonOf(operator.replace(/^not | not$/, ''), operandOf(left), right);
  return isNegated ? not(condition) : condition;
}

function comparisonOf(operator: string, operand: Operand, right: jsep.Expression): Condition {
  const compare = (by: Comparison, other: jsep.Expression): Condition => ({
    kind: 'compare',
    operator: by,
    left: operand,
    right: operandOf(other),
  });
  if (operator === 'is' && operandOf(right).kind === 'null') return { kind: 'is null', operand };
  if (operator === 'in') {
    const list = right.type === 'SequenceExpression' ? (right.expressions as jsep.Expression[]) : [right];
    return { kind: 'in', operand, list: list.map(operandOf) };
  }
  if ((operator === 'like' || operator === 'ilike') && right.type === 'Text') {
    return { kind: operator, operand, pattern: right.text as string };
  }
  if (operator === 'between' && right.operator === RANGE) {
    const range = right as jsep.BinaryExpression;
    return { kind: 'and', parts: [compare('>=', range.left), compare('<=', range.right)] };
  }
  if (/^[<>]=?$/.test(operator)) return compare(operator as Comparison, right);
  if (/^(==?|<>|!=)$/.test(operator)) return compare('=', right);
  throw new Error(`Write "${operator}" as in: a is null, not a like 'b%', a between 1 and 9`);
}

function operandOf(node: jsep.Expression): Operand {
  if (node.type === 'Identifier') return { kind: 'column', name: node.name as string };
  if (node.type === 'Text' || node.type === 'Number') {
    return { kind: node.type === 'Text' ? 'text' : 'number', text: node.text as string };
  }
  if (node.type === 'Literal' && node.value === null) return { kind: 'null' };
  if (node.type === 'Literal' && typeof node.value === 'boolean') return { kind: 'boolean', text: String(node.value) };
  const { callee, arguments: [column, ...others] = [] } = node as Partial<jsep.CallExpression>;
  if (callee?.type === 'Identifier' && column?.type === 'Identifier' && others.length === 0) {
    return { kind: 'column', name: column.name as string, period: (callee.name as string).toLowerCase() };
  }
  throw new Error(
    "Each side of a comparison must be a column, a number, or text in single quotes, as in kind = 'member'",
  );
}
