import type { Place } from './failure.ts';

const PULSE = 0;
const STEP = 1;
const LINE = 2;
const FILE_BYTES = 3;
const STOP = 4;
const NUMBERS = 5;
const MAX_FILE_BYTES = 1024;

/**
 * Shared memory through which a task shows that it is alive, and where it is. Another thread can read it while the
 * task is stuck, or after it has been ended.
 */
export class Liveness {
  private readonly numbers: Int32Array;
  private readonly fileName: Buffer;

  constructor(readonly memory = new SharedArrayBuffer(NUMBERS * 4 + MAX_FILE_BYTES)) {
    this.numbers = new Int32Array(memory, 0, NUMBERS);
    this.fileName = Buffer.from(memory, NUMBERS * 4);
  }

  reset(): void {
    this.numbers.fill(0);
    this.numbers[STEP] = -1;
  }

  beat(): void {
    this.numbers[PULSE]++;
  }

  /** `step` is the step's index in the descriptor. */
  enterStep(step: number): void {
    this.numbers[STEP] = step;
    this.beat();
  }

  enterLine(line: number): void {
    this.numbers[LINE] = line;
  }

  enterFile(file: string): void {
    this.numbers[FILE_BYTES] = this.fileName.write(file);
  }

  askToStop(): void {
    Atomics.store(this.numbers, STOP, 1);
  }

  get askedToStop(): boolean {
    return Atomics.load(this.numbers, STOP) === 1;
  }

  get pulse(): number {
    return this.numbers[PULSE];
  }

  /** -1 before any step has run. */
  get step(): number {
    return this.numbers[STEP];
  }

  get place(): Place | undefined {
    const file = this.fileName.toString('utf8', 0, this.numbers[FILE_BYTES]);
    return file === '' ? undefined : { file, line: this.numbers[LINE] || undefined };
  }
}
