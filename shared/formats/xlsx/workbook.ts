import { posix } from 'node:path';
import { plainName } from '../../columns/names.ts';
import { AdjustableInputError } from '../../model/failure.ts';
import { ZipPackage } from '../archives/zip-package.ts';
import type { SourceFile } from '../converter.ts';
import type { Attributes } from '../markup.ts';
import { builtInCode, type NumberFormat, numberFormat } from './number-formats.ts';
import { SharedStrings } from './shared-strings.ts';
import { SheetRows, sharedStringsHandler } from './sheet-rows.ts';

const WORKBOOK = 'xl/workbook.xml';
/** Excel allows 65,490 cell formats, and fewer number formats. */
const MOST_STYLES = 1 << 17;
/** A sheet with more rows than this is a table, even of one column. */
const MOST_NOTES = 20;

interface Sheet {
  name: string;
  path: string;
  isHidden: boolean;
}

/** The parts of an .xlsx file that its sheets depend on. */
export class Workbook {
  private constructor(
    private readonly source: SourceFile,
    readonly zip: ZipPackage,
    private readonly relationships: Attributes[],
  ) {}

  static async open(source: SourceFile): Promise<Workbook> {
    const zip = await ZipPackage.open(source);
    return new Workbook(source, zip, await zip.list('xl/_rels/workbook.xml.rels', 'Relationship'));
  }

  /** The path of the sheet that the job names, or else of the only one that looks like a table. Nothing if all are empty. */
  async chooseSheet(): Promise<string | undefined> {
    const { file, options } = this.source;
    const sheets = await this.sheets();
    const refuse = (cause: string, among: Sheet[]): Error => {
      const names = among.slice(0, 40).map(({ name }) => `"${name.slice(0, 60)}"`);
      return new AdjustableInputError(`${file} ${cause}. Set the parameter sheet to one of ${names.join(', ')}.`, {
        file,
      });
    };
    const { sheet: wanted } = options;
    if (wanted) {
      const chosen =
        sheets.find(({ name }) => name === wanted) ??
        sheets.find(({ name }) => plainName(name) === plainName(wanted)) ??
        sheets[Number(wanted) - 1];
      if (!chosen) throw refuse(`has no sheet "${wanted}"`, sheets);
      return chosen.path;
    }
    if (sheets.length === 1) return sheets[0].path;
    const ranks: number[] = [];
    for (const sheet of sheets) ranks.push(await this.rankOf(sheet));
    const best = Math.max(1, ...ranks);
    const candidates = sheets.filter((_, index) => ranks[index] === best);
    if (candidates.length > 1) throw refuse(`has ${candidates.length} sheets`, candidates);
    return candidates[0]?.path;
  }

  async sharedStrings(): Promise<SharedStrings> {
    const strings = new SharedStrings();
    const path = this.partOfType('sharedStrings');
    if (path) for await (const _ of this.zip.parse(path, sharedStringsHandler(strings)));
    return strings;
  }

  /** Gives a function from the number of a cell's style to its number format. */
  async numberFormats(): Promise<(style: number) => NumberFormat> {
    const [{ date1904 = '' } = {}] = await this.zip.list(WORKBOOK, 'workbookPr');
    const codes = new Map<number, string>();
    const ids: number[] = [];
    let list = '';
    const open = (name: string, { numFmtId = '0', formatCode = '' }: Attributes): void => {
      // Other lists hold elements of the same names, for named styles and conditional formats.
      if (/^(numFmts|cellXfs|cellStyleXfs|dxfs)$/.test(name)) list = name;
      else if (name === 'numFmt' && list === 'numFmts') codes.set(Number(numFmtId), formatCode.slice(0, 255));
      else if (name === 'xf' && list === 'cellXfs') ids.push(Number(numFmtId));
      if (ids.length + codes.size > MOST_STYLES) throw new Error('it has more styles than a workbook allows');
    };
    const path = this.partOfType('styles');
    if (path) for await (const _ of this.zip.parse(path, { open }));

    const mark = this.source.options.decimal === 'comma' ? ',' : '.';
    const formats = new Map<number, NumberFormat>();
    return (style) => {
      const id = ids[style] ?? 0;
      if (!formats.has(id))
        formats.set(id, numberFormat(codes.get(id) ?? builtInCode(id), /1|true/.test(date1904), mark));
      return formats.get(id) as NumberFormat;
    };
  }

  /** A sheet that holds only a chart is left out. */
  private async sheets(): Promise<Sheet[]> {
    const targets = new Map(this.relationships.map((relationship) => [relationship.Id, relationship]));
    return (await this.zip.list(WORKBOOK, 'sheet')).flatMap((sheet) => {
      const target = targets.get(Object.entries(sheet).find(([name]) => name.endsWith(':id'))?.[1]);
      if (!target) throw new Error('it lacks one of its sheets');
      const isHidden = /hidden/i.test(sheet.state ?? '');
      return target.Type?.endsWith('/worksheet') ? { name: sheet.name ?? '', path: pathOf(target), isHidden } : [];
    });
  }

  /** A visible sheet outranks a hidden one, and then a table outranks notes, which have one cell in a row. An empty sheet has 0. */
  private async rankOf({ path, isHidden }: Sheet): Promise<number> {
    const handler = new SheetRows(() => String);
    const { rows } = handler;
    for await (const _ of this.zip.parse(path, handler)) if (rows.length > MOST_NOTES) break;
    const isTable = rows.length > MOST_NOTES || rows.some(({ cells }) => Object.keys(cells).length > 1);
    return rows.length === 0 ? 0 : 1 + Number(isTable) + (isHidden ? 0 : 2);
  }

  /** Some programs list a part that they did not need and so did not write. */
  private partOfType(type: string): string | undefined {
    return this.relationships
      .filter(({ Type }) => Type?.endsWith(`/${type}`))
      .map(pathOf)
      .find((path) => this.zip.has(path));
  }
}

const pathOf = ({ Target = '' }: Attributes): string => posix.resolve('/xl', Target).slice(1);
