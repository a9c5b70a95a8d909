/**
 * Code that loads a module of Node's, uses `process`, or leaves something running unreferenced can keep state out of sight.
 * So can code that names the global object, or a global that Node loads on first use and that has state or works in the background.
 */
const MAY_HIDE_STATE =
  /\brequire\b(?!\("smelt-mapreduce")|\bimport\(|\bprocess\b|\.unref\(|\b(globalThis|global|fetch|crypto|performance|WebAssembly|(Dec|C)ompressionStream|(Message|Broadcast)Channel)\b/;

const isObject = (value: unknown): value is object => Object(value) === value;

/** The object's own properties, without running any getter. */
const propertiesOf = (object: object): Map<PropertyKey, PropertyDescriptor> =>
  new Map(
    Reflect.ownKeys(object).map((key) => [key, Reflect.getOwnPropertyDescriptor(object, key) as PropertyDescriptor]),
  );

/**
 * A snapshot of what a blueprint's code can change that would outlast its job: the globals, their own properties and
 * their prototypes. A thread in which none of that has changed can run the blueprint's next job, and keep its compiled code.
 */
export class GlobalState {
  private readonly snapshots = new Map<object, Map<PropertyKey, PropertyDescriptor>>();
  /** Whether any code in this thread can keep state, or have work under way, out of sight. */
  mayBeHidden = false;

  /** `api` is what blueprints import from Smelt. */
  constructor(api: object) {
    const members = (object: object): unknown[] => [...propertiesOf(object).values()].map(({ value }) => value);
    const objects = new Set([globalThis, Buffer, ...members(globalThis), ...Object.values(api)].filter(isObject));
    // A set's iterator also visits what is added meanwhile, so this follows each chain of prototypes to its end.
    for (const object of objects) {
      const properties = propertiesOf(object);
      this.snapshots.set(object, properties);
      for (const related of [Object.getPrototypeOf(object), properties.get('prototype')?.value])
        if (isObject(related)) objects.add(related);
    }
  }

  noteCode(code: string): void {
    this.mayBeHidden ||= MAY_HIDE_STATE.test(code);
  }

  get mayHaveChanged(): boolean {
    if (this.mayBeHidden) return true;
    for (const [object, before] of this.snapshots) {
      const now = propertiesOf(object);
      if (now.size !== before.size) return true;
      for (const [key, { value }] of now) {
        // Node replaces some getters with their value on first use.
        const earlier = before.get(key);
        if (!earlier || !(earlier.get || Object.is(earlier.value, value))) return true;
      }
    }
    return false;
  }
}
