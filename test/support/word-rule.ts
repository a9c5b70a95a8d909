// The rule of `words`, stated plainly and slowly, one character at a time. It shares no code with the blueprint.
const starts = (c) => c !== undefined && /[\p{L}\p{N}]/u.test(c);
const goesOn = (c) => starts(c) || /\p{M}/u.test(c);
const links = (c) => ["'", '’', '\u200c', '\u200d'].includes(c);
const lacksSpaces = (c) =>
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}ー]/u.test(c);
const segmenter = new Intl.Segmenter('en', { granularity: 'word' });

function runs(text) {
  const characters = [...text];
  const found = [''];
  characters.forEach((c, i) => {
    const inside = found.at(-1) !== '';
    if (inside ? goesOn(c) || (links(c) && starts(characters[i + 1])) : starts(c)) found[found.length - 1] += c;
    else if (inside) found.push('');
  });
  return found.filter(Boolean);
}

function cut(word) {
  const parts = [];
  for (const c of word) {
    const last = parts.at(-1);
    const unspaced = lacksSpaces(c) || (Boolean(last?.unspaced) && /\p{M}|\u200c|\u200d/u.test(c));
    if (last?.unspaced === unspaced) last.text += c;
    else parts.push({ unspaced, text: c });
  }
  return parts
    .flatMap(({ unspaced, text }) => (unspaced ? [...segmenter.segment(text.normalize())].map((s) => s.segment) : text))
    .flatMap(runs);
}

const LIGATURES = { ﬀ: 'ff', ﬁ: 'fi', ﬂ: 'fl', ﬃ: 'ffi', ﬄ: 'ffl', ﬅ: 'st', ﬆ: 'st', Ĳ: 'IJ', ĳ: 'ij' };

function withoutCodes(text) {
  const [first, ...escaped] = text.split('\x1b');
  const rests = escaped.map((rest) => {
    const [code] = /^(\[[\d;:?]*[a-z]|\(B)/i.exec(rest) ?? [];
    if (!code) return `\x1b${rest}`;
    return (/^\(B|^[^?]*[mK]$/.test(code) ? '' : ' ') + rest.slice(code.length);
  });
  return first + rests.join('');
}

function plainWords(written, params = {}) {
  const text = [...withoutCodes(written)].map((c) => LIGATURES[c] ?? c).join('');
  const { split = 'words', language = 'en' } = params;
  const pieces =
    split === 'words'
      ? runs(text.replaceAll('\u00ad', ''))
          .flatMap(cut)
          .map((word) => word.replaceAll('’', "'"))
      : text.split(split === 'simple' ? /[\p{White_Space}.,*]/u : /\p{White_Space}/u).filter(Boolean);
  const fold = (word) => word.replaceAll('İ', 'i').replaceAll('I\u0307', 'i').toLocaleLowerCase(language).normalize();
  const stop = params['stop-words']?.split(',').map(fold) ?? [];
  return pieces
    .filter((word) => !stop.includes(fold(word)))
    .map((word) => (params.case === 'keep' ? word.normalize() : fold(word)))
    .filter((word) => [...word].length >= (params['min-length'] ?? 1));
}

/** The rows that `words` must give for these files' texts. */
export function plainWordRows(texts, params = {}) {
  const counts = new Map();
  for (const word of texts.flatMap((text) => plainWords(text, params))) counts.set(word, (counts.get(word) ?? 0) + 1);
  return [...counts]
    .map(([key, value]) => ({ key, value }))
    .sort((a, b) => b.value - a.value || Buffer.compare(Buffer.from(a.key), Buffer.from(b.key)));
}
