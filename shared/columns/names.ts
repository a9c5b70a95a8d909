import { AdjustableInputError } from '../model/failure.ts';

const MOST_NAMES_KEPT = 4096;
/** JSON records are matched one by one, and mostly have the same few names. */
const plainNames = new Map<string, string>();

/** What is left of a column's name when case, spacing and a comment sign before it are set aside. */
export function plainName(name: string): string {
  let plain = plainNames.get(name);
  if (plain === undefined) {
    plain = name
      .normalize('NFKC')
      .toLowerCase()
      .replace(/^#(?=.)|[\s_-]+/g, '');
    if (plainNames.size === MOST_NAMES_KEPT) plainNames.clear();
    if (name.length < 100) plainNames.set(name, plain);
  }
  return plain;
}

/** What a column with no name is called. */
export const unnamed = (index: number): string => `column ${index + 1}`;

/** The place of a column: by its exact name, or else however that is cased or spaced. -1 if it is not there. */
export function findColumn(names: readonly string[], wanted: string): number {
  const exact = names.indexOf(wanted);
  if (exact >= 0) return exact;
  const plain = plainName(wanted);
  return names.findIndex((name) => plainName(name) === plain);
}

export function missingColumn(
  file: string,
  line: number,
  wanted: string,
  names: string[],
  remedy = '',
): AdjustableInputError {
  const listed = names.slice(0, 40).map((name) => `"${name.slice(0, 60)}"`);
  if (names.length > listed.length) listed.push(`and ${names.length - listed.length} more`);
  const message = `${file}:${line}: there is no column "${wanted}". The columns are ${listed.join(', ')}.${remedy}`;
  return new AdjustableInputError(message, { file, line });
}

/** Makes a header's cells into distinct names, spelled as in `needed` or else as in the file before. */
export function nameColumns(
  cells: readonly string[],
  needed: readonly string[],
  earlier: readonly string[],
  place: { file: string; line: number },
): string[] {
  const written = cells.map((cell) => cell.trim());
  const present = new Set(written);
  const spellings = new Map(earlier.map((name) => [plainName(name), name]));
  const names = written.map((name, index) => {
    if (name === '') return unnamed(index);
    const spelling = spellings.get(plainName(name));
    return spelling === undefined || present.has(spelling) ? name : spelling;
  });
  for (const wanted of needed) {
    const index = findColumn(written, wanted);
    if (index < 0) continue;
    const isTwin = (name: string): boolean =>
      written[index] === wanted ? name === wanted : plainName(name) === plainName(wanted);
    const twin = written.findLastIndex(isTwin);
    if (twin > index) {
      const cause = `columns ${index + 1} and ${twin + 1} are both named "${wanted}"`;
      const remedy = 'Rename one, or give new names in the parameter header, with header-row for the line they replace';
      throw new AdjustableInputError(`${place.file}:${place.line}: ${cause}. ${remedy}.`, place);
    }
    names[index] = wanted;
  }
  const taken = new Set<string>();
  return names.map((name, index) => {
    const distinct = taken.has(name) ? `${name} ${index + 1}` : name;
    taken.add(distinct);
    return distinct;
  });
}
