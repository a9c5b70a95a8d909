import { jsonField } from '../../formats/json/parse.ts';
import { type ColumnFindings, MOST_NAMES_LISTED } from '../../model/column-findings.ts';

/** Watches whole records until each field that a step needs has appeared in one. Only the job can tell that one never does. */
export class NeededFields {
  areAwaited: boolean;
  private awaited: readonly string[];
  private hasRecords = false;
  private readonly otherNames = new Set<string>();

  constructor(
    private readonly step: string,
    private readonly needed: readonly string[],
  ) {
    this.awaited = needed;
    this.areAwaited = needed.length > 0;
  }

  lookIn(record: unknown): void {
    this.keep(this.awaited.filter((name) => jsonField(record, name) === undefined));
    if (typeof record !== 'object' || this.otherNames.size >= MOST_NAMES_LISTED) return;
    for (const name in record) if (this.otherNames.size < MOST_NAMES_LISTED) this.otherNames.add(name.slice(0, 60));
  }

  haveAppeared(): void {
    this.keep([]);
  }

  findings(): ColumnFindings[] {
    const { step, awaited } = this;
    if (!this.hasRecords) return [];
    return this.needed.map((name) => ({
      step,
      name,
      otherNames: awaited.includes(name) ? [...this.otherNames] : undefined,
    }));
  }

  private keep(awaited: readonly string[]): void {
    this.awaited = awaited;
    this.areAwaited = awaited.length > 0;
    this.hasRecords = true;
  }
}
