export interface Call {
  exchange: string;
  /** When it began, as ISO text. */
  time: string;
  seconds: number;
}
