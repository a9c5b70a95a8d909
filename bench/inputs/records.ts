import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { seededRandom } from '../../shared/platform/random.ts';
import { CACHE, cachedFile, linesOf, startOf } from './cache.ts';

const STATIONS = 413;
const CITIES = 400;
const CUSTOMERS = 1_000_000;
const PRODUCTS = 5000;
const PATHS = 50_000;
const STATUSES = [200, 200, 200, 200, 200, 200, 304, 301, 404, 500];

/** Each call gives the next reading: a station, whose name has 4 to 14 letters, and a temperature. */
function readings(): () => [station: string, temperature: string] {
  const random = seededRandom(2);
  const letter = (): string => String.fromCharCode(97 + random() * 26);
  const names = Array.from({ length: STATIONS }, () => Array.from({ length: 4 + random() * 11 }, letter).join(''));
  return () => {
    const station = Math.floor(random() * STATIONS);
    const tenths = Math.round(station - 100 + (random() + random() - 1) * 400);
    return [names[station], String(tenths / 10)];
  };
}

export const weatherCsv = startOf('weather.csv', () => {
  const next = readings();
  return linesOf((index) => (index === 0 ? 'station,temperature' : next().join(',')));
});

export const weatherJsonl = startOf('weather.jsonl', () => {
  const next = readings();
  return linesOf((id) => {
    const [station, temperature] = next();
    return JSON.stringify({ id, station, temperature: Number(temperature), tags: ['hourly'] });
  });
});

/** As a shop exports it: eight columns, CRLF, and a note that is often quoted. */
export const ordersCsv = startOf('orders.csv', () => {
  const random = seededRandom(5);
  const below = (limit: number): number => Math.floor(random() * limit);
  const word = (): string => Array.from({ length: 3 + below(9) }, () => String.fromCharCode(97 + below(26))).join('');
  const cities = Array.from({ length: CITIES }, () => (random() < 0.3 ? `${word()} ${word()}` : word()));
  const note = (kind: number): string =>
    kind < 2 ? `"a ""${word()}"""` : kind < 20 ? `"${word()}, ${word()}"` : kind < 60 ? word() : '';
  return linesOf((id) => {
    if (id === 0) return 'id,day,city,customer,product,quantity,price,note\r';
    const day = new Date(Date.UTC(2024, 0, 1 + below(365))).toISOString().slice(0, 10);
    const buyer = `${cities[below(CITIES)]},user${below(CUSTOMERS)}@example.com`;
    return `${id},${day},${buyer},P${below(PRODUCTS)},${below(20)},${(below(100_000) / 100).toFixed(2)},${note(below(100))}\r`;
  });
});

/** Orders as objects of seven fields. */
export const ordersJsonl = startOf('orders.jsonl', () => {
  const random = seededRandom(7);
  const below = (limit: number): number => Math.floor(random() * limit);
  return linesOf((id) =>
    JSON.stringify({
      id,
      day: new Date(Date.UTC(2024, 0, 1 + below(365))).toISOString().slice(0, 10),
      city: `city ${below(CITIES).toString(36)}`,
      customer: `user${below(CUSTOMERS)}@example.com`,
      paid: random() < 0.9,
      price: below(100_000) / 100,
      note: random() < 0.2 ? `leave at door "${below(99)}"` : null,
    }),
  );
});

/** The products of `ordersCsv`. */
export const productsCsv = (): string =>
  cachedFile('products.csv', () =>
    linesOf((index) => (index === 0 ? 'code,maker' : `P${index - 1},maker${100 + (index % 97)}`), PRODUCTS + 1),
  );

/** The first customers of `ordersCsv`. */
export const customersCsv = (count: number): string =>
  cachedFile(`customers-${count}.csv`, () =>
    linesOf(
      (index) => (index === 0 ? 'email,since' : `user${index - 1}@example.com,${2000 + (index % 25)}`),
      count + 1,
    ),
  );

/** The key `hot` has `count` rows, numbered from 1 in a column of that name. The key `cold` has one. */
export const hotKeyCsv = (hot: string, cold: string, count: number): string =>
  cachedFile(`hot-${hot}-${cold}-${count}.csv`, () =>
    linesOf((index) => (index === 0 ? `k,${hot}` : index <= count ? `${hot},${index}` : `${cold},1`), count + 2),
  );

/** Links between a tenth as many pages. A few pages get many of them. */
export const linksCsv = (count: number): string =>
  cachedFile(`links-${count}.csv`, () => {
    const random = seededRandom(6);
    const page = (share: number): string => `page${Math.floor((share * count) / 10)}`;
    return linesOf((index) => (index === 0 ? 'from,to' : `${page(random())},${page(random() ** 3)}`), count + 1);
  });

/** In the combined format, ten requests a second. */
export const accessLog = startOf('access.log', () => {
  const random = seededRandom(3);
  const below = (limit: number): number => Math.floor(random() * limit);
  return linesOf((index) => {
    const [, day, month, year, time] = new Date(Date.UTC(2024, 2, 4) + index * 100).toUTCString().split(' ');
    const request = `"GET /articles/${Math.floor(PATHS ** random())}?page=${below(9)} HTTP/1.1"`;
    const answer = `${STATUSES[below(STATUSES.length)]} ${below(90_000)}`;
    return `192.0.2.${below(256)} - - [${day}/${month}/${year}:${time} +0000] ${request} ${answer} "-" "Mozilla/5.0"`;
  });
});

/** A folder with `accessLog` in this many gzipped parts. */
export function gzippedLogs(bytes: number, parts = 40): string {
  const folder = `logs-${bytes}-${parts}`;
  let whole: Buffer | undefined;
  for (let part = 0; part < parts; part++) {
    cachedFile(`${folder}/access-${100 + part}.log.gz`, () => {
      const text = whole ?? readFileSync(accessLog(bytes));
      whole = text;
      const startOfPart = (n: number): number => (n === 0 ? 0 : text.indexOf('\n', (n * text.length) / parts - 1) + 1);
      return [gzipSync(text.subarray(startOfPart(part), startOfPart(part + 1)))];
    });
  }
  return join(CACHE, folder);
}

/** The numbers below `count`, shuffled, one a line. */
export const distinctKeys = (count: number): string =>
  cachedFile(`keys-${count}.txt`, () => {
    const random = seededRandom(4);
    const keys = new Uint32Array(count);
    for (let key = 0; key < count; key++) {
      const place = Math.floor(random() * (key + 1));
      keys[key] = keys[place];
      keys[place] = key;
    }
    return linesOf((index) => String(keys[index]), count);
  });
