import type { Admission } from '../../../shared/jobs/socket.ts';
import { readStatus } from '../../../shared/jobs/status.ts';
import { issueTicket, readNotifierRoute, socketPath } from '../../../shared/jobs/tickets.ts';
import { maskedSettings } from '../../../shared/platform/settings.ts';
import { withGeneration } from '../../access/generation.ts';
import { type Route, route } from '../route.ts';

const status = route({
  id: 'getStatus',
  method: 'get',
  path: '/status',
  access: 'viewer',
  summary: 'Gives the leader, the workers, the queues and the load.',
  gives: ['Status'],
  answers: { 200: '{store, leader, cluster, queues, workers, jobs}' },
  handle: async ({ web, caller, response }) => response.json(await readStatus(web.store, caller)),
});

const config = route({
  id: 'getSettings',
  method: 'get',
  path: '/config',
  access: 'admin',
  summary: 'Gives the settings in force on this web instance, with secrets masked.',
  gives: ['Settings'],
  answers: { 200: 'Values by name. Sizes are bytes, and durations milliseconds.' },
  handle: async ({ web, response }) => response.json(maskedSettings(web.settings)),
});

const metrics = route({
  id: 'getMetrics',
  method: 'get',
  path: '/metrics',
  access: 'viewer',
  summary: 'Gives Prometheus metrics. Also at /metrics.',
  gives: ['text/plain'],
  answers: { 200: "Prometheus's text format." },
  async handle({ web, caller, response }) {
    const registry = await (await import('../metrics.ts')).gatherMetrics(web, caller);
    response.set('Content-Type', registry.contentType).end(await registry.metrics());
  },
});

const ticket = route({
  id: 'createTicket',
  method: 'post',
  path: '/tickets',
  access: 'viewer',
  summary: 'Gives admission to the notifier, for one minute.',
  gives: ['Admission'],
  answers: { 200: '{url, path, ticket}' },
  async handle({ web, credential, request, response }) {
    const notifier = await readNotifierRoute(web.store);
    const admission: Admission = {
      url: notifier ? new URL(`${request.secure ? 'https' : 'http'}://${notifier}`).origin : null,
      path: socketPath(notifier ?? 'none'),
      ticket: issueTicket(web.signingKey, withGeneration(web, credential), Date.now()),
    };
    response.json(admission);
  },
});

export const clusterRoutes: Route[] = [status, config, metrics, ticket];
