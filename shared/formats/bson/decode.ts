import { ByteReader } from '../../columns/bytes.ts';
import { readName, utf8Text } from '../../columns/string-codec.ts';
import { toJson } from '../../columns/text.ts';
import { Binary, BsonValue, type Fields, ObjectId, setField, type Value } from '../../model/data.ts';
import { readDecimal128 } from './decimal128.ts';

// BSON (https://bsonspec.org/spec.html) is decoded straight into Smelt's own values. The driver's decoder would have to
// be loaded into every compute thread, and its documents then be walked again to convert them.

const Type = {
  double: 0x01,
  string: 0x02,
  document: 0x03,
  array: 0x04,
  binary: 0x05,
  undefined: 0x06,
  objectId: 0x07,
  boolean: 0x08,
  date: 0x09,
  null: 0x0a,
  regex: 0x0b,
  dbPointer: 0x0c,
  code: 0x0d,
  symbol: 0x0e,
  codeWithScope: 0x0f,
  int32: 0x10,
  timestamp: 0x11,
  int64: 0x12,
  decimal128: 0x13,
  maxKey: 0x7f,
  minKey: 0xff,
} as const;

/** This old subtype repeats the length before the bytes. */
const OLD_BINARY = 2;

const other = (extendedJson: Fields): BsonValue => new BsonValue(toJson(extendedJson));

/** Reads documents that lie end to end. They must be well formed, as those from a server are. */
export class DocumentReader extends ByteReader {
  constructor(bytes: Buffer) {
    super();
    this.seek(bytes, 0);
  }

  get hasMore(): boolean {
    return this.at < this.bytes.length;
  }

  document(): Fields {
    const fields = {};
    this.at += 4;
    for (let type = this.byte(); type !== 0; type = this.byte()) setField(fields, this.name(), this.value(type));
    return fields;
  }

  private array(): Value[] {
    const items: Value[] = [];
    this.at += 4;
    for (let type = this.byte(); type !== 0; type = this.byte()) {
      while (this.byte() !== 0);
      items.push(this.value(type));
    }
    return items;
  }

  private value(type: number): Value {
    const { bytes } = this;
    switch (type) {
      case Type.double:
        return this.double();
      case Type.string:
      case Type.symbol:
        return this.string();
      case Type.document:
        return this.document();
      case Type.array:
        return this.array();
      case Type.objectId:
        return new ObjectId(bytes.toString('hex', this.pass(12), this.at));
      case Type.boolean:
        return this.byte() === 1;
      case Type.date:
        return this.date();
      case Type.null:
      case Type.undefined:
        return null;
      case Type.int32:
        return this.int32();
      case Type.int64:
        return bytes.readBigInt64LE(this.pass(8));
      case Type.decimal128:
        return readDecimal128(bytes, this.pass(16));
      case Type.binary:
        return this.binary();
      default:
        return this.rareValue(type);
    }
  }

  private rareValue(type: number): BsonValue {
    switch (type) {
      case Type.regex:
        return other({ $regularExpression: { pattern: this.cString(), options: this.cString() } });
      case Type.timestamp: {
        const i = this.int32() >>> 0;
        return other({ $timestamp: { t: this.int32() >>> 0, i } });
      }
      case Type.dbPointer:
        return other({ $dbPointer: { $ref: this.string(), $id: this.value(Type.objectId) } });
      case Type.code:
        return other({ $code: this.string() });
      case Type.codeWithScope:
        this.at += 4;
        return other({ $code: this.string(), $scope: this.document() });
      case Type.minKey:
        return other({ $minKey: 1 });
      case Type.maxKey:
        return other({ $maxKey: 1 });
      default:
        throw new RangeError(`A document has a value of the unknown BSON type ${type}.`);
    }
  }

  /** Moves past some bytes, and returns where they start. */
  private pass(length: number): number {
    this.at += length;
    return this.at - length;
  }

  private int32(): number {
    return this.bytes.readInt32LE(this.pass(4));
  }

  /** NaN and the infinities are no numbers to Smelt, but must still pass through a job unchanged. */
  private double(): number | BsonValue {
    const value = this.bytes.readDoubleLE(this.pass(8));
    return Number.isFinite(value) ? value : other({ $numberDouble: String(value) });
  }

  private string(): string {
    const start = this.pass(this.int32());
    return utf8Text(this.bytes, start, this.at - 1);
  }

  private cString(): string {
    const start = this.at;
    while (this.byte() !== 0);
    return utf8Text(this.bytes, start, this.at - 1);
  }

  /** A name in printable ASCII is laid out as a stored one is, so it can come from the cache of names. */
  private name(): string {
    const { bytes } = this;
    let end = this.at;
    while (bytes[end] >= 0x20 && bytes[end] < 0x80) end++;
    return bytes[end] === 0 ? readName(this) : this.cString();
  }

  /** BSON's dates reach further than JavaScript's. */
  private date(): Date | BsonValue {
    const date = new Date((this.int32() >>> 0) + this.int32() * 2 ** 32);
    if (!Number.isNaN(date.getTime())) return date;
    return other({ $date: { $numberLong: String(this.bytes.readBigInt64LE(this.at - 8)) } });
  }

  private binary(): Uint8Array | Binary {
    const length = this.int32();
    const subtype = this.byte();
    const bytes = new Uint8Array(this.bytes.subarray(this.pass(length) + (subtype === OLD_BINARY ? 4 : 0), this.at));
    return subtype === 0 ? bytes : new Binary(bytes, subtype);
  }
}
