// A list of the table's columns beside each field that names some. `data-picks` says what the field takes.
import type { PreviewColumn } from '../../../shared/model/preview.ts';

type Option = [label: string, item: string];
type Groups = Record<string, Option[]>;

const PERIODS = ['year', 'quarter', 'month', 'week', 'day', 'hour'];
const PERCENTILES = [90, 95, 99];

/** A name goes in double quotes if it could be taken for more than a name. */
const itemOf = (name: string): string => (/[,:()]|^\s|\s$/.test(name) ? `"${name}"` : name);
const plain = (columns: PreviewColumn[]): Option[] => columns.map(({ name }) => [name, itemOf(name)]);
const ofKind = (columns: PreviewColumn[], ...kinds: PreviewColumn['kind'][]): PreviewColumn[] =>
  columns.filter(({ kind }) => kinds.includes(kind));

/** The first rows may mislead, so columns of other kinds are still offered. */
const preferring =
  (title: string, ...kinds: PreviewColumn['kind'][]) =>
  ([columns]: PreviewColumn[][]): Groups => ({
    [title]: plain(ofKind(columns, ...kinds)),
    'Other columns': plain(columns.filter(({ kind }) => !kinds.includes(kind))),
  });

const MOST_PAIRS = 1000;

function pairsOf([left, right = []]: PreviewColumn[][]): Groups {
  const pairs = (name: string): Option[] =>
    right
      .filter((other) => other.name !== name)
      .map((other) => [`${name} = ${other.name}`, `${itemOf(name)}:${itemOf(other.name)}`]);
  return {
    'In both tables': plain(left.filter(({ name }) => right.some((other) => other.name === name))),
    'Left = right': left.flatMap(({ name }) => pairs(name)).slice(0, MOST_PAIRS),
  };
}

/** Each takes the columns of every input. */
const CHOICES: Record<string, (tables: PreviewColumn[][]) => Groups> = {
  columns: ([columns]) => ({ Columns: plain(columns) }),
  keys: ([columns]) => ({
    Columns: plain(columns),
    Periods: ofKind(columns, 'date').flatMap(({ name }) =>
      PERIODS.map((period): Option => [`${period} of ${name}`, `${period}(${itemOf(name)})`]),
    ),
  }),
  numbers: preferring('Numbers', 'number'),
  extremes: preferring('Numbers and dates', 'number', 'date'),
  percentiles: ([columns]) => ({
    Numbers: ofKind(columns, 'number').flatMap(({ name }) =>
      PERCENTILES.map((percent): Option => [`${percent}th of ${name}`, `${percent}:${name}`]),
    ),
  }),
  pairs: pairsOf,
};

function addItem(field: HTMLInputElement, item: string): void {
  const listed = field.value.trim().replace(/,$/, '');
  if (`,${listed},`.replace(/,\s+/g, ',').includes(`,${item},`.replace(/,\s+/g, ','))) return;
  field.value = listed ? `${listed},${item}` : item;
  for (const type of ['input', 'change']) field.dispatchEvent(new Event(type, { bubbles: true }));
}

function pickerFor(field: HTMLInputElement): HTMLSelectElement {
  if (field.nextElementSibling instanceof HTMLSelectElement) return field.nextElementSibling;
  const picker = Object.assign(document.createElement('select'), { className: 'picker' });
  picker.ariaLabel = `Add a column to ${field.name.slice('p.'.length)}`;
  picker.addEventListener('change', () => {
    addItem(field, picker.value);
    picker.value = '';
  });
  field.after(picker);
  return picker;
}

/** With no tables, it hides the lists. */
export function showPickers(fields: Iterable<HTMLInputElement>, tables: PreviewColumn[][]): void {
  for (const field of fields) {
    const groups = Object.entries(tables.length > 0 ? CHOICES[`${field.dataset.picks}`](tables) : {}).filter(
      ([, options]) => options.length > 0,
    );
    const picker = pickerFor(field);
    picker.hidden = groups.length === 0;
    // A list that is open would close if its options were replaced.
    if (picker.dataset.shown === JSON.stringify(groups)) continue;
    picker.dataset.shown = JSON.stringify(groups);
    picker.replaceChildren(new Option('Add a column…', ''));
    for (const [label, options] of groups) {
      const group = Object.assign(document.createElement('optgroup'), { label });
      group.append(...options.map(([text, item]) => new Option(text, item)));
      picker.append(group);
    }
  }
}
