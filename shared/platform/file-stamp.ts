import type { BigIntStats } from 'node:fs';

/** The same for two processes only if they see one file in one state, whatever machines they are on. */
export const fileStamp = ({ ino, ctimeNs }: BigIntStats): string => `${ino}-${ctimeNs}`;
