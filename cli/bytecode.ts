/** Where the build saves the bundled command's bytecode. Only the same Node can use it, and any other finds none. */
export const BYTECODE_FILE = `command-${process.version}-${process.platform}-${process.arch}.bytecode`;
