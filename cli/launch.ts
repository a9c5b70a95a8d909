#!/usr/bin/env node
// Runs the bundle of smelt.ts from the bytecode that the build saved, which takes a fifth off the command's start.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';
import { BYTECODE_FILE } from './bytecode.ts';

const filename = join(__dirname, 'command.js');
const bytecode = join(__dirname, BYTECODE_FILE);
const cachedData = existsSync(bytecode) ? readFileSync(bytecode) : undefined;
new Script(readFileSync(filename, 'utf8'), { filename, cachedData }).runInThisContext()(require, filename);
