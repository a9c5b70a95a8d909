/**
 * The store that a test gets when it names none. Only the suites in test/mongodb change it, each in its own process.
 * `uses` counts how often a helper has chosen MongoDB for that reason.
 */
export const defaultStore = { isMongoDb: false, uses: 0 };

/** For a helper that is about to choose a store for a test. */
export function defaultStoreKind(): 'embedded' | 'mongodb' {
  if (!defaultStore.isMongoDb) return 'embedded';
  defaultStore.uses++;
  return 'mongodb';
}
