import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import Handlebars from 'handlebars';
import { describeTables } from '../../shared/jobs/table-notes.ts';
import type { Progress } from '../../shared/planner/progress.ts';
import { formatDuration, formatSize } from '../../shared/platform/units.ts';
import { count, number, plural, share } from './format.ts';

const HELPERS = {
  and: (a: unknown, b: unknown): boolean => Boolean(a && b),
  bytes: formatSize,
  count,
  duration: formatDuration,
  eq: (a: unknown, b: unknown): boolean => a === b,
  iso: (at: number): string => new Date(at).toISOString(),
  describeTables: (progress: Progress): string[] => describeTables(progress),
  number,
  plural,
  share,
};

/** The templates of a folder. Each is compiled when it is first used, and any can include another by name. */
export class Views {
  readonly #handlebars = Handlebars.create();
  readonly #templates = new Map<string, Handlebars.TemplateDelegate>();

  constructor(folder: string) {
    this.#handlebars.registerHelper(HELPERS);
    for (const path of readdirSync(folder, { recursive: true, encoding: 'utf8' })) {
      if (!path.endsWith('.hbs')) continue;
      const source = readFileSync(join(folder, path), 'utf8').trimEnd();
      const template = this.#handlebars.compile(source, { preventIndent: true });
      this.#templates.set(basename(path, '.hbs'), template);
      this.#handlebars.registerPartial(basename(path, '.hbs'), template);
    }
  }

  render(name: string, model: object): string {
    const template = this.#templates.get(name);
    if (!template) throw new Error(`There is no template named ${name}.`);
    return template(model);
  }
}
