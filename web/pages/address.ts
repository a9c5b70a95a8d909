/** The address of a page: what it asks for, and links to the same page in another state. */
export class Address {
  readonly #url: URL;

  constructor(pathAndQuery: string) {
    this.#url = new URL(`http://page${pathAndQuery}`);
  }

  /** Empty if it is not given. */
  get(name: string): string {
    return this.#url.searchParams.get(name) ?? '';
  }

  /** People edit addresses, so anything but a whole number counts as not given. */
  whole(name: string): number | undefined {
    return /^\d{1,15}$/.test(this.get(name)) ? Number(this.get(name)) : undefined;
  }

  /** Those of the named parameters that are given. */
  pick(...names: string[]): Record<string, string> {
    return Object.fromEntries(names.map((name) => [name, this.get(name)]).filter(([, value]) => value));
  }

  /** A link with these parameters changed. `undefined` removes one. */
  with(changes: Record<string, string | number | undefined>, path = this.#url.pathname): string {
    const query = new URLSearchParams(this.#url.searchParams);
    for (const [name, value] of Object.entries(changes)) {
      if (value === undefined) query.delete(name);
      else query.set(name, String(value));
    }
    return query.size > 0 ? `${path}?${query}` : path;
  }
}
