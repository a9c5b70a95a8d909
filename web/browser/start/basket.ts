// The files that have been chosen, and their list on the page.
import { formatSize } from '../../../shared/platform/units.ts';
import { plural } from '../../pages/format.ts';
import { find } from '../shell/dom.ts';
import { type Chosen, choose, textFile } from './files.ts';
import { chosenBlueprint } from './settings.ts';

const LISTED = 200;

let basket: Chosen[] = [];

export const chosenFiles = (): Chosen[] => basket;

export const inputNames = (): string[] => JSON.parse(chosenBlueprint().dataset.inputs ?? '[]');

/** The input that a file feeds. Until the user says, files are given to the inputs in turn, and the last takes the rest. */
const inputOf = ({ input }: Chosen, place: number, inputs: string[]): string =>
  input && inputs.includes(input) ? input : inputs[Math.min(place, inputs.length - 1)];

function rowOf(chosen: Chosen, place: number, inputs: string[]): Node {
  const row = document.importNode(find<HTMLTemplateElement>('#chosen-file').content, true);
  find('bdi', row).textContent = chosen.name;
  find('small', row).textContent = formatSize(chosen.file.size);

  const select = find<HTMLSelectElement>('select', row);
  select.hidden = inputs.length < 2;
  select.append(...inputs.map((input) => new Option(input, input, false, input === inputOf(chosen, place, inputs))));
  select.addEventListener('change', () => Object.assign(chosen, { input: select.value }));

  const remove = find('button', row);
  remove.ariaLabel = `Remove ${chosen.name}`;
  remove.addEventListener('click', () => {
    setFiles(basket.filter((other) => other !== chosen));
    find('input[type=file]').focus();
  });
  return row;
}

export function setFiles(files: Chosen[]): void {
  basket = files;
  const inputs = inputNames();
  const bytes = files.reduce((sum, { file }) => sum + file.size, 0);
  find('#chosen').hidden = files.length === 0;
  find('#chosen ul').replaceChildren(...files.slice(0, LISTED).map((file, place) => rowOf(file, place, inputs)));
  find('#chosen [role=status]').textContent = `${plural(files.length, 'file')}, ${formatSize(bytes)}`;
  find('#chosen').dispatchEvent(new Event('change', { bubbles: true }));
}

const identify = ({ name, file, stamp }: Chosen): string => `${file.size} ${stamp} ${name}`;

/** A file that is chosen twice counts once. */
export function addFiles(files: Chosen[]): void {
  const held = new Set(basket.map(identify));
  setFiles([...basket, ...files.filter((file) => !held.has(identify(file)))]);
}

export function takeFiles(input: HTMLInputElement): void {
  addFiles([...(input.files ?? [])].map(choose));
  input.value = '';
}

/** Opens the browser's dialog. `then` runs once what was chosen there is in the list. */
export function pick(kind: 'files' | 'folder', then?: () => void): void {
  const options = { type: 'file', multiple: true, webkitdirectory: kind === 'folder' };
  const input = Object.assign(document.createElement('input'), options);
  input.addEventListener('change', () => {
    takeFiles(input);
    then?.();
  });
  input.click();
}

/** All that the form would send. The pasted text is one more file. */
export function gather(): Chosen[] {
  const { value } = find<HTMLTextAreaElement>('#text');
  const inputs = inputNames();
  return [...basket, ...(value === '' ? [] : [textFile('pasted text', value)])].map((file, place) => ({
    ...file,
    input: inputs.length > 1 ? inputOf(file, place, inputs) : undefined,
  }));
}
