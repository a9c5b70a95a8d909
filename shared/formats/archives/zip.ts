import type { Entry } from 'yauzl';
import { StreamedContent } from '../content.ts';
import type { Convertible } from '../converter.ts';
import { CONVERTERS } from '../converters.ts';
import { AS_TEXT_OR_CSV, type Unreadable, unreadable } from '../faults.ts';
import { type ArchiveEntry, damaged, type Member, NOT_A_FILE, type PackedFile } from './archive.ts';
import { ENTRY_SIGNATURE, type EntryPlace, pathOf, placeOf, ZipReader } from './zip-reader.ts';

type DocumentKind = Convertible | Unreadable;
type KnownBy = [entry: RegExp, kind: DocumentKind];

/** Some documents are zip files inside. Each is known by one entry. Entries that only show its family come last. */
const DOCUMENT_ENTRIES: KnownBy[] = [
  ...CONVERTERS.flatMap((converter): KnownBy[] =>
    converter.zipEntry ? [[converter.zipEntry, { kind: 'convertible', converter }]] : [],
  ),
  [/^xl\/workbook\.bin$/, unreadable('an Excel workbook in binary form', 'Save it as .xlsx or CSV')],
  [/^Index\/Document\.iwa$/, unreadable('a Pages, Numbers or Keynote file', AS_TEXT_OR_CSV)],
  [/^\[Content_Types\]\.xml$/, unreadable('a Word, Excel or other Office file', AS_TEXT_OR_CSV)],
  [/^mimetype$/, unreadable('an EPUB or OpenDocument file', AS_TEXT_OR_CSV)],
];

type ZipMember = Member & { entry: EntryPlace & { path: string; isLink: boolean } };

export async function* entries(packed: PackedFile): AsyncGenerator<ArchiveEntry> {
  const { file, count, member } = packed;
  const zip = await ZipReader.open(packed);
  if (member) count('archiveEntries', 1);
  if (member) count('expandedBytes', member.expandedBytes);
  const listed = member ? [member as ZipMember] : await list(zip, packed);
  if ('kind' in listed) return yield { content: listed };
  for await (const { entry } of listed) {
    const { path } = entry;
    const unpack = (): AsyncIterable<Buffer> => zip.unpack(entry, `${file}/${path}`);
    const content = new StreamedContent(unpack());
    try {
      yield entry.isLink ? { path, content: NOT_A_FILE } : { path, content, again: unpack };
    } finally {
      await content.close();
    }
  }
}

export async function members(packed: PackedFile): Promise<AsyncIterable<Member> | undefined> {
  const listed = await list(await ZipReader.open(packed), packed);
  return 'kind' in listed ? undefined : listed;
}

/** Lists the files in a zip file, unless it is a document. */
async function list(zip: ZipReader, { file, count }: PackedFile): Promise<AsyncIterable<ZipMember> | DocumentKind> {
  const { files, expandedBytes, document } = await summarise(zip).catch((error) => {
    throw damaged(file, error);
  });
  if (document) return document;
  count('archiveEntries', files);
  count('expandedBytes', expandedBytes);
  return membersOf(zip);
}

async function* membersOf(zip: ZipReader): AsyncGenerator<ZipMember> {
  for await (const entry of await zip.entries()) {
    const path = pathOf(entry);
    if (path.endsWith('/')) continue;
    const sizes = {
      offset: entry.relativeOffsetOfLocalHeader,
      size: entry.compressedSize,
      expandedBytes: entry.uncompressedSize,
    };
    yield { signature: ENTRY_SIGNATURE, ...sizes, entry: { ...placeOf(entry), path, isLink: isLink(entry) } };
  }
}

/** Reads the directory, so that a document is known, and an oversized archive refused, before anything is unpacked. */
async function summarise(zip: ZipReader): Promise<{ files: number; expandedBytes: number; document?: DocumentKind }> {
  let files = 0;
  let expandedBytes = 0;
  const matched = new Set<DocumentKind>();
  for await (const entry of await zip.entries()) {
    const path = pathOf(entry);
    for (const [pattern, kind] of DOCUMENT_ENTRIES) if (pattern.test(path)) matched.add(kind);
    if (!path.endsWith('/')) files++;
    expandedBytes += entry.uncompressedSize;
  }
  return { files, expandedBytes, document: DOCUMENT_ENTRIES.find(([, kind]) => matched.has(kind))?.[1] };
}

/** The top four bits of the attributes are the Unix file type. */
const isLink = (entry: Entry): boolean => entry.externalFileAttributes >>> 28 === 0b1010;
