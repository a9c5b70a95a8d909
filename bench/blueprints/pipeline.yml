steps:
  tidy: { use: ./tidy.ts }
  count: { use: words, params: { stop-words: en } }
topics:
  raw: { consumers: [tidy.in] }
  text: { producers: [tidy.out], consumers: [count.in] }
  counts: { producers: [count.out] }
