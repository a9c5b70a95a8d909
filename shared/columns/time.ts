const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[-+]\d\d:?\d\d)?)?$/i;

/** Gives milliseconds since 1970, or NaN. Text with no zone is UTC, so that a worker's own zone cannot matter. */
export function parseIsoTime(text: string): number {
  const [, day = '', clock = '00:00', zone = 'Z'] = ISO_TIME.exec(text.trim()) ?? [];
  // Date.parse would roll 30 February over into March.
  const dayExists = new Date(day).getUTCDate() === Number(day.slice(-2));
  return dayExists ? Date.parse(`${day}T${clock}${zone}`) : Number.NaN;
}
