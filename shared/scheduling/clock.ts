/** The time, as the reactor is told it. */
export interface Clock {
  /** Milliseconds since 1970. It may jump, so it is used for timestamps and not to measure durations. */
  wallMs: number;
  /** A monotonic clock, which is used to measure every duration. */
  steadyMs: number;
}
