// The thread in which the command runs a blueprint's top level.
import { parentPort } from 'node:worker_threads';
import { type InspectRequest, inspect } from '../../shared/blueprints/files/inspect.ts';

parentPort?.once('message', (request: InspectRequest) => parentPort?.postMessage(inspect(request)));
