// As much of MongoDB's wire protocol as a proxy needs to tell requests apart.
import { BSON, type Document } from 'mongodb';

const HEADER_BYTES = 16;
const OP_MSG = 2013;

/** Returns a function that takes a socket's bytes as they come, and calls `onMessage` with each whole message. */
export function splitMessages(onMessage: (message: Buffer) => void): (bytes: Buffer) => void {
  let parts: Buffer[] = [];
  let held = 0;
  let needed = 4;
  return (bytes) => {
    parts.push(bytes);
    held += bytes.length;
    while (held >= needed) {
      const joined = parts.length > 1 ? Buffer.concat(parts) : parts[0];
      const length = joined.readInt32LE();
      const isWhole = held >= length;
      parts = [isWhole ? joined.subarray(length) : joined];
      held = parts[0].length;
      needed = isWhole ? 4 : length;
      if (isWhole) onMessage(joined.subarray(0, length));
    }
  };
}

/** The command in a request. A connection's first request has an older form, in which a name comes before it. */
export function commandOf(request: Buffer): Document {
  const start = request.readInt32LE(12) === OP_MSG ? HEADER_BYTES + 5 : request.indexOf(0, HEADER_BYTES + 4) + 9;
  return BSON.deserialize(request.subarray(start, start + request.readInt32LE(start)));
}
