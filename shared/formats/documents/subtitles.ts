import type { SourceFile } from '../converter.ts';
import { decodeEntities } from '../markup.ts';
import { DocumentText } from './text.ts';

const TIMING = /^\s*[\d:.,]+\s*-->\s*[\d:.,]/;
/** The blocks of WebVTT that are not cues. */
const OTHER_BLOCK = /^(WEBVTT|NOTE|STYLE|REGION)(\s|$)/;
/** The sound of ruby text, tags such as `<i>`, `<v Ann>` and `<00:01.500>`, and positions such as `{\an8}`. */
const TAG = /<rt>[^<]*|<\/?[a-z][^<>]*>|<[\d:.]+>|\{\\[^{}]*\}/gi;
const LONGEST_LINE_CHARACTERS = 1 << 20;

/** Reads the lines of SRT or WebVTT. Each cue is a paragraph. */
class Cues {
  /** `start` is after a blank line, and `other` is within a block that is not a cue. */
  private state: 'start' | 'cue' | 'other' = 'start';
  private isWebVtt = false;
  /** A line that is the name or the number of a cue if a timing follows it, and otherwise is text. */
  private held: string | undefined;

  constructor(private readonly out: DocumentText) {}

  add(line: string): void {
    if (TIMING.test(line)) {
      this.held = undefined;
      this.state = 'cue';
      this.out.endParagraph();
      return;
    }
    if (line.trim() === '') {
      // Some programs put a blank line after every line, and so between a cue's number and its timing.
      if (!/^\s*\d+\s*$/.test(this.held ?? '')) this.release();
      this.state = 'start';
      return;
    }
    this.release();
    this.isWebVtt ||= line.startsWith('WEBVTT');
    if (this.state === 'other') return;
    if (this.state === 'start' && this.isWebVtt && OTHER_BLOCK.test(line)) this.state = 'other';
    else {
      this.held = line;
      if (this.state === 'cue' && !/^\s*\d+\s*$/.test(line)) this.release();
      this.state = 'cue';
    }
  }

  release(): void {
    const text = this.held?.replace(TAG, '') ?? '';
    this.held = undefined;
    if (text.trim() === '') return;
    this.out.add(decodeEntities(text));
    this.out.breakLine();
  }
}

export function convert({ options, text }: SourceFile): AsyncIterable<Buffer> {
  const out = new DocumentText(options);
  const cues = new Cues(out);
  async function* read(): AsyncGenerator<void> {
    let rest = '';
    for await (const piece of text()) {
      // A last CR stays in the rest, since an LF may follow it.
      const lines = (rest + piece).split(/\r{0,2}\n|\r(?=[^\n])/);
      rest = lines.pop() as string;
      if (rest.length > LONGEST_LINE_CHARACTERS) throw new Error('a line does not end');
      for (const line of lines) cues.add(line);
      yield;
    }
    cues.add(rest);
    cues.release();
  }
  return out.during(read());
}
