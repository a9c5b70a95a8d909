import { AdjustableInputError, type Place } from '../model/failure.ts';

/** A fault of one file that other files of the job may share. The connector finds them all before the job fails. */
export class FileFault extends AdjustableInputError {
  constructor(
    /** The cause alone, starting with the file's name. */
    readonly finding: string,
    remedy: string,
    override readonly place: Place,
  ) {
    super(`${finding} ${remedy}`, place);
  }
}

/** A file in a folder or an archive that holds data in a form that Smelt cannot read. */
export class UnreadableFile extends FileFault {}

/** A file whose bytes are not valid in the encoding that the job gives it. */
export class WrongEncoding extends FileFault {
  constructor(
    finding: string,
    place: Place,
    /** The encoding to advise, if one is likely. */
    readonly likely?: string,
  ) {
    super(finding, 'Name its encoding in the parameter encoding.', place);
  }
}

/** Why a file cannot be read, as in "it is a PDF file", and what to do about it. */
export interface Unreadable {
  kind: 'unreadable';
  what: string;
  remedy: string;
  /** True for clutter, media and programs. They cannot change a result, so they are skipped in folders and archives. */
  holdsNoData?: boolean;
  /** Set if the file looks like text in this encoding. */
  likelyEncoding?: string;
}

/** Thrown by a converter that finds, once it has looked inside a file, that it cannot read it. */
export class CannotRead extends Error {
  constructor(readonly reason: Unreadable) {
    super(reason.what);
  }
}

export const unreadable = (what: string, remedy: string): Unreadable => ({ kind: 'unreadable', what, remedy });
export const noData = (what: string): Unreadable => ({ ...unreadable(what, 'Leave it out'), holdsNoData: true });

export const HAS_PASSWORD = unreadable('protected by a password', 'Save a copy that has none');
export const NO_TEXT = unreadable(
  'a scan or a picture, with no text in it',
  'Add its text with an OCR program, such as ocrmypdf',
);

export const AS_TEXT = 'Save it as plain text (.txt)';
export const AS_CSV = 'Save it as CSV (.csv)';
export const AS_TEXT_OR_CSV = 'Save it as plain text (.txt) or CSV (.csv)';
