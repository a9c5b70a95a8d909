import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** These files are short, but run other files or whole builds. */
const SLOW = /test\/(mongodb\/|pages\/(browser|firefox)|deploy\/package)/;

/** Vitest starts with the longest files. The slow ones go before them, so that no core is left idle at the end. */
export class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => Number(!SLOW.test(moduleId));
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}
