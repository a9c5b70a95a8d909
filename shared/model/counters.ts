/** A job's counters by `step.counter`, or by the counter alone if the blueprint has one step. */
export function countersOf(steps: Record<string, { counters: Record<string, number> }>): Record<string, number> {
  const all = Object.entries(steps);
  return Object.fromEntries(
    all.flatMap(([step, { counters }]) =>
      Object.entries(counters).map(([name, count]) => [all.length === 1 ? name : `${step}.${name}`, count]),
    ),
  );
}
