import { shorten } from '../format.ts';

export interface Weighted {
  text: string;
  weight: number;
}

export interface Box {
  left: number;
  top: number;
  width: number;
  height: number;
}

interface PlacedWord extends Box {
  text: string;
  /** The text, or the start of a long one. */
  label: string;
  weight: number;
  size: number;
  centre: number;
  baseline: number;
  /** Which colour it takes, from 0 for the heaviest words. */
  tone: number;
}

export interface Cloud {
  viewBox: string;
  words: PlacedWord[];
}

const LARGEST = 62;
const GAP = 3;
/** The cloud's width over its height. */
const ASPECT = 1.45;
/** The least that is shown, so that a cloud of two words is not blown up to fill the card. */
const FRAME = { width: 440, height: 300 };
const LONGEST_LABEL = 22;

/** Character widths in ems, close to bold Helvetica's. The first pattern that matches decides. */
const WIDTHS: [RegExp, number][] = [
  [/[\p{M}\p{Cf}]/u, 0],
  [/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Extended_Pictographic}]/u, 1],
  [/[ijlI'.,:; ]/, 0.28],
  [/[ftr-]/, 0.36],
  [/[mwMWжмшщыюф]/, 0.85],
  [/\p{Lu}/u, 0.7],
  [/\p{sc=Arabic}/u, 0.5],
];

/** The page stretches each word to this width, so words cannot collide whatever the reader's fonts are. */
function widthInEms(text: string): number {
  let ems = 0;
  for (const character of text) ems += WIDTHS.find(([pattern]) => pattern.test(character))?.[1] ?? 0.58;
  return Math.max(ems, 0.3);
}

const collide = (a: Box, b: Box): boolean =>
  a.left < b.left + b.width + 2 * GAP &&
  b.left < a.left + a.width + 2 * GAP &&
  a.top < b.top + b.height &&
  b.top < a.top + a.height;

/** The first free place on a spiral from the centre. The spiral has no end, so there always is one. */
function findPlace(width: number, height: number, placed: Box[]): Box {
  const box = { left: 0, top: 0, width, height };
  const start = placed.length * 2.4;
  for (let angle = 0; ; angle += 0.15) {
    box.left = Math.round(0.6 * angle * ASPECT * Math.cos(start + angle) - width / 2);
    box.top = Math.round(0.6 * angle * Math.sin(start + angle) - height / 2);
    if (!placed.some((other) => collide(box, other))) return box;
  }
}

function frame(boxes: Box[]): string {
  const left = Math.min(-FRAME.width / 2, ...boxes.map((box) => box.left)) - GAP;
  const right = Math.max(FRAME.width / 2, ...boxes.map((box) => box.left + box.width)) + GAP;
  const top = Math.min(-FRAME.height / 2, ...boxes.map((box) => box.top)) - GAP;
  const bottom = Math.max(FRAME.height / 2, ...boxes.map((box) => box.top + box.height)) + GAP;
  return `${left} ${top} ${right - left} ${bottom - top}`;
}

/** Places every word, given heaviest first. The same words always give the same cloud. */
export function drawCloud(words: Weighted[]): Cloud {
  const heaviest = Math.sqrt(words[0]?.weight ?? 0);
  const lightest = Math.sqrt(words.at(-1)?.weight ?? 0);
  const smallest = words.length > 30 ? 13 : 22;
  const placed: PlacedWord[] = [];
  for (const { text, weight } of words) {
    const scale = heaviest > lightest ? (Math.sqrt(weight) - lightest) / (heaviest - lightest) : 0.3;
    const label = shorten(text, LONGEST_LABEL);
    const ems = widthInEms(label);
    const size = Math.round(Math.min(smallest + scale * (LARGEST - smallest), FRAME.width / ems));
    const box = findPlace(Math.round(size * ems), size + GAP, placed);
    const tone = [0.55, 0.25, 0.1].filter((threshold) => scale < threshold).length;
    const anchor = { centre: box.left + box.width / 2, baseline: box.top + Math.round(size * 0.82) };
    placed.push({ ...box, ...anchor, text, label, weight, size, tone });
  }
  return { viewBox: frame(placed), words: placed };
}
