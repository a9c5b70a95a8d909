// A PDF file says only where each run of text is drawn. Lines and paragraphs are worked out from those positions.

/** As PDF.js gives it. The last two numbers of `transform` are the run's position, and the others its size and direction. */
export interface TextRun {
  str: string;
  transform: number[];
  hasEOL: boolean;
}

export interface Line {
  text: string;
  startsParagraph: boolean;
}

/** A position along and across the direction of writing, so that a page which is turned reads as any other. */
interface Placed {
  text: string;
  x: number;
  y: number;
  size: number;
}

/** TeX's older fonts draw an accent apart from its letter. Before other letters, these stand for ', ^ and ~. */
const LOOSE_ACCENT = /([¨ˇ˚¸]|[´ˆ](?= ?[aeiouı])|˜(?= ?[ano])) ?([a-zı])/gi;
const COMBINING: Record<string, string> = {
  ...{ '¨': '\u0308', ˆ: '\u0302', '˜': '\u0303', ˇ: '\u030c', '˚': '\u030a', '¸': '\u0327', '´': '\u0301' },
};

function withAccents(text: string): string {
  return text.replace(LOOSE_ACCENT, (loose, accent, letter) => {
    const composed = (letter.replace('ı', 'i') + COMBINING[accent]).normalize();
    return composed.length === 1 ? composed : loose;
  });
}

function place({ str: text, transform: [a, b, c, d, e, f] }: TextRun): Placed {
  const length = Math.hypot(a, b) || 1;
  return { text, x: (a * e + b * f) / length, y: (a * f - b * e) / length, size: Math.hypot(c, d) };
}

function gatherLines(runs: TextRun[]): Placed[] {
  const lines: Placed[] = [];
  let line: Placed | undefined;
  let last: Placed | undefined;
  for (const run of runs) {
    const placed = place(run);
    const { text, x, y, size } = placed;
    if (text.trim() === '') {
      if (line) line.text += text;
    } else if (text !== last?.text || Math.hypot(x - last.x, y - last.y) > size / 10) {
      // The test above leaves out a run that is drawn twice to look bold.
      if (!line || !last || Math.abs(y - last.y) > Math.max(size, last.size) * 0.7) {
        line = { ...placed };
        lines.push(line);
      } else {
        // The mark of a footnote is raised and small, and is no part of the word beside it.
        const isMark = y - last.y > size / 5 && size < last.size && /^\d/.test(text) && /\p{L}{3}$/u.test(last.text);
        line.text += isMark ? ` ${text}` : text;
      }
      last = placed;
    }
    if (run.hasEOL) line = undefined;
  }
  return lines;
}

/** A paragraph starts after a wider gap than is usual on the page, at a change of size, and at an indent after a full stop. */
export function linesOf(runs: TextRun[]): Line[] {
  const lines = gatherLines(runs);
  const gaps = lines.map(({ y, size }, index) => ((lines[index - 1]?.y ?? y) - y) / size);
  const usable = gaps.filter((gap) => gap > 0.8 && gap < 2.6).sort((a, b) => a - b);
  const usualGap = usable.length > 2 ? usable[usable.length >> 2] : 1.3;
  return lines.map(({ text, x, size }, index) => {
    const above = lines[index - 1];
    const followsStop = /[.:!?。]["'”’)]?\s*$/.test(above?.text.slice(-8) ?? '.');
    const startsColumn = gaps[index] < -1;
    return {
      text: withAccents(text.trim()),
      startsParagraph:
        !above ||
        gaps[index] > usualGap * 1.2 ||
        Math.abs(size - above.size) > size / 5 ||
        (followsStop && (startsColumn || x - above.x > size * 0.8)),
    };
  });
}
