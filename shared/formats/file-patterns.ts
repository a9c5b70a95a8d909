/** Parameters name files by patterns: a name or the end of a path, in which `*` stands for anything. */
export function fileMatcher(pattern: string): (file: string) => boolean {
  const literal = pattern
    .trim()
    .normalize()
    .replace(/[\\^$.+?()[\]{}|]/g, '\\$&');
  const expression = new RegExp(`(^|/)${literal.replace(/\*+/g, '.*')}$`, 's');
  return (file) => expression.test(file.normalize());
}

/** A pattern for one file. Commas separate patterns and the spaces around one are dropped, so `*` stands for those. */
export const patternFor = (file: string): string => file.replace(/,|^\s+|\s+$/g, '*');
