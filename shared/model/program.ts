// How a task talks to the child processes that the built-in `command` runs.

export interface ProgramRequest {
  /** A line for bash. */
  command: string;
  /** Variables for this program alone. */
  variables?: Record<string, string>;
  /** The step whose `setup` it is. Such a program runs only until it has once succeeded for the job on this worker. */
  setupOf?: string;
}

/** The number of the running program, or why it could not start. It has neither if it is a setup that is done. */
export interface StartedProgram {
  id?: number;
  fault?: string;
}

/** What a program has done since it was last asked. */
export interface ProgramNews {
  output?: Uint8Array;
  errors?: Uint8Array;
  /** It can take more input. */
  hasRoom: boolean;
  /** Set once it has ended and all that it printed has been given. `fault` ends the sentence "The program …". */
  ending?: { fault?: string };
}

/** Both calls block. Every program is killed when its task ends. */
export interface Programs {
  start(request: ProgramRequest): StartedProgram;
  /** Sends more input, or its end, or nothing. Returns once the program has room, has printed, or has ended. */
  exchange(id: number, input?: Uint8Array | 'end'): ProgramNews;
}
