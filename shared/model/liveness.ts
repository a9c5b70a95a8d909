import type { Failure, Place } from './failure.ts';

const PULSE = 0;
const STEP = 1;
const LINE = 2;
const FILE_BYTES = 3;
const STOP = 4;
const GUESSED = 5;
const INTERRUPT = 6;
const COVERED = 7;
const NUMBERS = 8;
const COVERED_UNITS = 1e6;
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

  /** Records that the task has guessed where its first record starts. */
  enterGuess(): void {
    this.numbers[GUESSED] = 1;
  }

  get hasGuessed(): boolean {
    return this.numbers[GUESSED] === 1;
  }

  /** A task that has guessed knows no line numbers, and may have failed only because its guess was wrong. */
  qualify(failure: Failure): Failure {
    const mayBeMisled = this.hasGuessed && ['input', 'code', 'hang', 'memory'].includes(failure.kind);
    return mayBeMisled ? { ...failure, retryWhen: failure.retryWhen ?? 'counted' } : failure;
  }

  /** Asks the task to end its chunk with the current record. That spares it from reading the clock for each one. */
  interrupt(): void {
    this.numbers[INTERRUPT] = 1;
  }

  clearInterrupt(): void {
    this.numbers[INTERRUPT] = 0;
  }

  get isInterrupted(): boolean {
    return this.numbers[INTERRUPT] === 1;
  }

  /** The share of its range that the task has done. */
  get covered(): number {
    return this.numbers[COVERED] / COVERED_UNITS;
  }

  set covered(share: number) {
    this.numbers[COVERED] = share * COVERED_UNITS;
  }

  askToStop(): void {
    Atomics.store(this.numbers, STOP, 1);
    this.interrupt();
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
    return file === '' ? undefined : { file, line: this.numbers[LINE] > 0 ? this.numbers[LINE] : undefined };
  }
}
