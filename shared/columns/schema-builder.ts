import type { ColumnType, Schema } from '../model/input-options.ts';

/** Gathers the columns that a query reads, each with the narrowest type that its uses ask for. */
export class SchemaBuilder {
  private readonly types = new Map<string, ColumnType>();

  get schema(): Schema {
    return Object.fromEntries(this.types);
  }

  typeOf(name: string): ColumnType | undefined {
    return this.types.get(name);
  }

  /** Any column can be read as text. Throws if one is needed both as numbers and as dates. */
  need(name: string, type: ColumnType): void {
    const known = this.types.get(name) ?? 'text';
    if (known === 'text' || (known === 'number-or-date' && type !== 'text')) this.types.set(name, type);
    else if (type !== known && (type === 'number' || type === 'date')) {
      throw new Error(`The column "${name}" is used both as numbers and as dates`);
    }
  }
}
