/**
 * Makes a test of SQL's `like`, in which `%` is any text and `_` any character. Each piece between two `%` is taken where
 * it first fits. One regular expression for the whole could backtrack for hours.
 */
export function likeTest(pattern: string, ignoresCase: boolean): (text: string) => boolean {
  const pieces = pattern.split('%').map((piece, index, all) => {
    const source = piece.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&').replaceAll('_', '.');
    const anchored = `${index === 0 ? '^' : ''}${source}${index === all.length - 1 ? '$' : ''}`;
    return new RegExp(anchored, ignoresCase ? 'gisu' : 'gsu');
  });
  return (text) => {
    let from = 0;
    for (const piece of pieces) {
      piece.lastIndex = from;
      if (!piece.test(text)) return false;
      from = piece.lastIndex;
    }
    return true;
  };
}
