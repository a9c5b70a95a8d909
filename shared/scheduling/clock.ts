/** The time, as the reactor is told it. */
export interface Clock {
  /** Milliseconds since 1970. It may jump, so it is only written down. */
  wallMs: number;
  /** Never jumps. Every judgement of how long something took uses this. */
  steadyMs: number;
}
