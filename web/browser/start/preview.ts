// Shows the first rows of the chosen tables, as the chosen blueprint would read them.

import type { PreviewAnswer } from '../../../shared/jobs/answers.ts';
import { MOST_SAMPLE_BYTES } from '../../../shared/model/preview.ts';
import { explainFailure } from '../shell/api.ts';
import { find, on, queryOf } from '../shell/dom.ts';
import { send } from '../shell/request.ts';
import { gather, inputNames } from './basket.ts';
import type { Chosen } from './files.ts';
import { showPickers } from './pickers.ts';
import { markFields, remedyButton } from './remedies.ts';
import { chosenBlueprint } from './settings.ts';

/** Changes that come together make one request. */
const PAUSE_MS = 100;
/** The top of a table, and a little more. */
const HEAD_BYTES = 5 << 18;
/** These have their index at the end. */
const INDEXED = /\.(xls[xm]|parquet|pq|zip)$/i;
const TABLE_NAME = /\.([ct]sv|xls[xm]|parquet)(\.(gz|bz2|xz|zst))?$/i;
const TOO_LARGE = 'Its first rows lie too deep in the file for a preview. The job can still read them.';

type Answer = PreviewAnswer & { problem?: string };

function sampleOf({ file, name }: Chosen): { body: Blob; tail: number } {
  if (!INDEXED.test(name)) return { body: file.slice(0, HEAD_BYTES), tail: 0 };
  if (file.size <= MOST_SAMPLE_BYTES) return { body: file, tail: 0 };
  const tail = MOST_SAMPLE_BYTES / 2;
  return { body: new Blob([file.slice(0, tail), file.slice(-tail)]), tail };
}

async function ask(chosen: Chosen, form: HTMLFormElement, signal: AbortSignal): Promise<Answer> {
  const { body, tail } = sampleOf(chosen);
  const options = [...queryOf(form)].filter(([name]) => name === 'blueprint' || name.startsWith('p.'));
  const about = {
    name: chosen.name,
    size: `${chosen.file.size}`,
    tail: `${tail}`,
    ...(chosen.input && { input: chosen.input }),
  };
  const query = new URLSearchParams([...options, ...Object.entries(about)]);
  const answer = await send('POST', `/api/preview?${query}`, { body, signal });
  if (answer.status === 200) return JSON.parse(answer.responseText);
  return { file: chosen.name, columns: [], rows: [], problem: explainFailure(answer) };
}

function addCell(row: HTMLTableRowElement, tag: 'th' | 'td', text: string, kind: string): HTMLElement {
  const cell = row.appendChild(Object.assign(document.createElement(tag), { className: kind }));
  cell.append(Object.assign(document.createElement('bdi'), { textContent: text }));
  return cell;
}

function sectionOf({ file, readAs, columns, rows, advice, problem }: Answer, input?: string): Node {
  const section = document.importNode(find<HTMLTemplateElement>('#previewed').content, true);
  find('h3 bdi', section).textContent = input ? `${file} (${input})` : file;
  find('small', section).textContent = readAs ? `Read as ${readAs}` : '';
  const table = find<HTMLTableElement>('table', section);
  find('.scroll', section).hidden = columns.length === 0;
  const headings = table.createTHead().insertRow();
  for (const { name, kind } of columns)
    addCell(headings, 'th', name, kind).append(Object.assign(document.createElement('small'), { textContent: kind }));
  const body = table.createTBody();
  for (const cells of rows) {
    const row = body.insertRow();
    for (const [column, text] of cells.entries()) addCell(row, 'td', text, columns[column].kind);
  }
  const said = advice ? [advice.cause, ...advice.details].join('\n') : (problem ?? (readAs ? '' : TOO_LARGE));
  find('.notice', section).textContent = said;
  find('.notice', section).classList.toggle('warn', said !== TOO_LARGE);
  find('.remedies', section).append(...(advice?.remedies ?? []).map(remedyButton));
  return section;
}

let latest = new AbortController();

async function showPreview(files: Chosen[]): Promise<void> {
  latest.abort();
  latest = new AbortController();
  const { signal } = latest;
  const panel = find('#previews');
  const form = panel.closest('form') as HTMLFormElement;
  const fields = chosenBlueprint().querySelectorAll<HTMLInputElement>('[data-picks]');
  find('#table-hint').hidden = fields.length > 0 || !files.some(({ name }) => TABLE_NAME.test(name));
  const readable = files.filter(({ file, name }) => fields.length > 0 && file.size > 0 && !/(^|\/)\./.test(name));
  const firsts = inputNames().flatMap((each) => readable.find(({ input = each }) => input === each) ?? []);
  panel.ariaBusy = 'true';
  const answers = await Promise.all(firsts.map((chosen) => ask(chosen, form, signal)));
  if (signal.aborted) return;
  panel.ariaBusy = 'false';
  const skipsBad = queryOf(form).has('skip-bad');
  for (const answer of answers)
    if (skipsBad && answer.advice?.remedies.some(({ options }) => 'skip-bad' in options)) answer.advice = undefined;
  panel.replaceChildren(...answers.map((answer, at) => sectionOf(answer, firsts[at].input)));
  markFields(
    form,
    answers.flatMap(({ advice }) => advice?.fields ?? []),
  );
  // A parameter that is refused, such as a condition that is half written, does not change the columns.
  if (!answers.some(({ problem }) => problem))
    showPickers(
      fields,
      answers.map(({ columns }) => columns),
    );
}

/** Shows a preview whenever a field or the list of files changes. */
export function watchPreview(): void {
  let timer: number | undefined;
  on('change', '#start', () => {
    clearTimeout(timer);
    timer = window.setTimeout(() => showPreview(gather()), PAUSE_MS);
  });
  on('click', '#table-hint button', () => {
    const choice = find('[name=blueprint][value=group]');
    choice.click();
    choice.focus();
  });
}
