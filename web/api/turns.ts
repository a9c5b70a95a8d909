type InTurn = <Result>(key: string, work: () => Promise<Result>) => Promise<Result>;

/** Runs the work for one key a piece at a time. Requests that raced to swap one record would cost the square of their number. */
export function takingTurns(): InTurn {
  const latest = new Map<string, Promise<unknown>>();
  return (key, work) => {
    const result = (latest.get(key) ?? Promise.resolve()).then(work, work);
    latest.set(key, result);
    return result.finally(() => latest.get(key) === result && latest.delete(key));
  };
}
