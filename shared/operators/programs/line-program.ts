import { isUtf8 } from 'node:buffer';
import { JobFailed } from '../../model/failure.ts';
import type { ProgramNews, ProgramRequest, Programs } from '../../model/program.ts';
import { formatSize } from '../../platform/units.ts';
import { excerpt } from '../failure-report.ts';
import type { StepContext } from '../user-code/context.ts';

/** Input is sent in pieces of about this many characters. */
const PIECE_LENGTH = 1 << 16;
const ERROR_LINES_KEPT = 10;
const LONGEST_ERROR_LINE = 2000;
const COUNTER = /^reporter:counter:([^,]+),([^,]+),\s*([-+]?[\d.]+(?:e[-+]?\d+)?)\s*$/i;

export type Role = 'setup' | 'map' | 'combine' | 'reduce';

/** A child process that takes and prints lines, and reports on standard error as Hadoop Streaming's programs do. */
export class LineProgram {
  private readonly programs: Programs;
  private readonly id: number | undefined;
  private unsent = '';
  /** The output since the last line break. */
  private unfinished: Uint8Array[] = [];
  private unfinishedBytes = 0;
  private readonly errorDecoder = new TextDecoder();
  private unfinishedError = '';
  private lastErrors: string[] = [];

  constructor(
    private readonly context: StepContext,
    private readonly role: Role,
    request: ProgramRequest,
    private readonly onLine: (line: string) => void,
  ) {
    const { programs } = context.taskContext;
    if (!programs) throw new TypeError('This engine was given no way to run programs.');
    this.programs = programs;
    const { id, fault } = programs.start(request);
    if (fault) this.fail(fault);
    this.id = id;
  }

  /** Sends one line. Meanwhile `onLine` gets any lines that the program has printed. */
  write(line: string): void {
    this.unsent += `${line}\n`;
    if (this.unsent.length >= PIECE_LENGTH) this.send();
  }

  /** Ends the input, and waits until the program has succeeded and `onLine` has had every line. */
  end(): void {
    if (this.id === undefined) return;
    if (this.unsent !== '') this.send();
    for (let news = this.exchange('end'); !news.ending; ) news = this.exchange();
    if (this.unfinishedBytes > 0) this.takeOutput(Buffer.from('\n'));
  }

  private send(): void {
    const piece = Buffer.from(this.unsent);
    this.unsent = '';
    for (let news = this.exchange(piece); !news.hasRoom && !news.ending; ) news = this.exchange();
  }

  private exchange(input?: Uint8Array | 'end'): ProgramNews {
    const news = this.programs.exchange(this.id as number, input);
    const { output, errors, hasRoom, ending } = news;
    if (errors) this.takeErrors(this.errorDecoder.decode(errors, { stream: true }));
    if (ending && this.unfinishedError !== '') this.takeErrors('\n');
    if (ending?.fault) this.fail(ending.fault);
    if (output) this.takeOutput(output);
    // A program that only complains, without end, is making no progress.
    if (output || hasRoom || this.role === 'setup') this.showLife();
    return news;
  }

  private takeOutput(output: Uint8Array): void {
    const { recordBytes } = this.context.taskContext.job.limits;
    const end = output.lastIndexOf(0x0a) + 1;
    if (end > 0) {
      const lines = Buffer.concat([...this.unfinished, output.subarray(0, end)]);
      this.unfinished = [];
      this.unfinishedBytes = 0;
      if (this.role !== 'setup' && !isUtf8(lines)) this.fail('printed bytes that are not UTF-8');
      const texts = lines.toString().split(/\r\n?|\n/);
      for (let line = 0; line < texts.length - 1; line++) this.onLine(texts[line]);
    }
    if (end === output.length) return;
    this.unfinished.push(output.subarray(end));
    this.unfinishedBytes += output.length - end;
    if (this.unfinishedBytes > recordBytes) {
      this.fail(`printed a line longer than the record limit of ${formatSize(recordBytes)} (SMELT_MAX_RECORD)`);
    }
  }

  private takeErrors(text: string): void {
    const lines = (this.unfinishedError + text).split('\n');
    this.unfinishedError = (lines.pop() ?? '').slice(0, LONGEST_ERROR_LINE);
    for (const line of lines) {
      if (line.startsWith('reporter:')) this.showLife();
      const [, group, name, amount] = COUNTER.exec(line) ?? [];
      if (Number.isFinite(Number(amount))) this.context.count(`${group}.${name}`, Number(amount));
      else if (line.startsWith('reporter:counter:')) {
        this.fail(`printed "${excerpt(line)}", which is not reporter:counter:GROUP,NAME,AMOUNT`);
      } else {
        console.error('%s', line);
        this.lastErrors = [...this.lastErrors.slice(1 - ERROR_LINES_KEPT), excerpt(line)];
      }
    }
  }

  /** A later step may have run since this one last did, and the time limit that applies is that of the latest. */
  private showLife(): void {
    const { step, taskContext } = this.context;
    taskContext.liveness.enterStep(Object.keys(taskContext.job.descriptor.steps).indexOf(step));
  }

  /** The failure names no record, since the program may be far behind the last one that it was sent. */
  private fail(fault: string): never {
    const { step, file } = this.context;
    const reading = this.role === 'map' && file ? `, on ${file}` : '';
    const said = this.lastErrors.length > 0 ? [' Its last lines on standard error:', ...this.lastErrors] : [];
    const message = `The ${this.role} program of step ${step} ${fault}${reading}.${said.join('\n  ')}`;
    throw new JobFailed({ kind: 'code', step, message, adjustable: true });
  }
}
