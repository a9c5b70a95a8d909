import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { megabytes } from '../../cli/manifest/keys.ts';
import { readManifest } from '../../cli/manifest/manifest.ts';
import { folderWith } from '../support/files.ts';
import { ROOT, runCli } from '../support/sandbox.ts';

const read = (text: string) => readManifest(join(folderWith({ 'manifest.yml': text }), 'manifest.yml'));
/** The first of these lines is line 4. */
const app = (...lines: string[]) =>
  `applications:\n- name: a\n  path: .\n${lines.map((line) => `  ${line}\n`).join('')}`;

test('the committed manifest has the four apps, and nothing to warn of', () => {
  const { apps, warnings } = readManifest(join(ROOT, 'manifest.yml'));
  expect(warnings).toEqual([]);
  expect(
    apps.map((each) => [each.name, each.instances, each.memoryMb, each.routed, each.health.type, each.services]),
  ).toEqual([
    ['smelt-web', 2, 256, true, 'http', ['smelt-db']],
    ['mapper', 4, 256, false, 'process', ['smelt-db']],
    ['reducer', 1, 256, false, 'process', ['smelt-db']],
    ['smelt-notifier', 1, 256, true, 'http', ['smelt-db']],
  ]);
});

describe('what Cloud Foundry would reject', () => {
  test.each([
    ['', ':1: error: applications must be a list'],
    ['applications: []', ':1: error: applications must be a list'],
    ['applications:\n- path: .', ':2: error: this app needs a name'],
    ['applications:\n- name: a\n  path: gone', ':3: error: path gone does not exist'],
    ['applications:\n- *missing', ':2: error: *missing must refer'],
    [`${app()}- name: a\n  path: .`, ':4: error: two apps are named a'],
    [`${app()}version: 2`, ':4: error: version must be 1'],
    [app('memory: 1G', 'memory: 2G'), ':5: error: Map keys must be unique'],
    [app('memory: 256'), ':4: error: memory must be a size'],
    [app('instances: -1'), ':4: error: instances must be a whole number'],
    [app('instances: ((count))'), ':4: error: ((count)) has no value'],
    [app('buildpack: a', 'buildpacks: [b]'), ':5: error: buildpacks cannot go with buildpack'],
    [app('docker: { image: a }', 'buildpacks: [b]'), ':5: error: buildpacks cannot go with docker'],
    [app('disk_quota: 1G', 'disk-quota: 1G'), ':5: error: disk-quota cannot go with disk_quota'],
    [app('random-route: true', 'default-route: true'), ':5: error: default-route cannot go with random-route'],
    [app('routes: [a.example.com]'), ':4: error: routes must be a list of entries'],
    [app(`command: ${'x'.repeat(4097)}`), ':4: error: command must be at most 4096'],
    [app('health-check-type: tcp'), ':4: error: health-check-type must be one of'],
    [app('health-check-type: port', 'health-check-http-endpoint: /'), ':5: error: health-check-http-endpoint needs'],
    [app('health_check_interval: 0'), ':4: error: health_check_interval must be a whole number, 1 or more'],
    [app('env:', '  port: "1"'), ':5: error: port is reserved'],
    [app('env: { VCAP_X: a }'), ':4: error: VCAP_X is reserved'],
    [app('processes:', '- type: web', '  memory: 1'), ':6: error: memory must be a size'],
  ])('case %#', (text, message) => {
    expect(() => read(text)).toThrow(`manifest.yml${message}`);
  });
});

describe('what it would ignore or change without a word', () => {
  test.each([
    [`memory: 1G\n${app()}`, ':1: warning: memory is ignored at the top level. Move it into each app'],
    [app('instance: 3'), ':4: warning: instance is ignored. Did you mean "instances"?'],
    [app('health-check-timeout: 9'), ':4: warning: health-check-timeout is ignored. Write timeout instead'],
    [app('host: a'), ':4: warning: host is ignored. Write routes instead'],
    [app('no-route: true'), ':4: warning: no-route leaves the port check on'],
    [app('routes: [{ route: a.b }]', 'random-route: true'), ':5: warning: random-route is ignored beside routes'],
    [app('memory: 1G', 'processes: [{ type: web }]'), ':4: warning: memory is ignored beside a web entry'],
    [app('env: { A: yes }'), ':4: warning: A reaches the app as "true", not "yes"'],
    [app('env: { A: 1.10 }'), ':4: warning: A reaches the app as "1.1", not "1.10"'],
    [app('env: { A: [1] }'), ':4: warning: A reaches the app in Ruby notation'],
    [app('timeout: 181'), ':4: warning: a timeout above 180'],
    [app('command: npm start'), ':4: warning: npm may not pass SIGTERM on'],
    ['applications:\n- name: a', ':2: warning: with no path'],
  ])('case %#', (text, message) => {
    expect(read(text).warnings).toEqual([expect.stringContaining(`manifest.yml${message}`)]);
  });
});

test('a block of anchors is merged, and its faults are reported once, where they are written', () => {
  const text = (memory: string) =>
    `base: &base\n  path: .\n  memory: ${memory}\n  instances: 3\napplications:\n- { name: a, <<: *base }\n- { instances: 0, name: b, <<: *base }\n`;
  expect(read(text('1g'))).toMatchObject({ warnings: [], apps: [{ memoryMb: 1024, instances: 3 }, { instances: 0 }] });
  expect(() => read(text('12'))).toThrow(/^[^\n]*manifest.yml:3: error: memory[^\n]*\nCloud Foundry would reject/);
});

test('sizes are powers of 1024, rounded down to whole megabytes', () => {
  expect(['256M', '1.5gb', '1GiB', '2047K', '1048576B', '256', '1X'].map(megabytes)).toEqual([
    256,
    1536,
    1024,
    1,
    1,
    undefined,
    undefined,
  ]);
});

test.each(['verify', 'up --manifest'])('smelt %s reports every problem at once', async (command) => {
  const cwd = folderWith({ 'manifest.yml': app('memory: 256', 'instance: 2') });
  const { status, stderr } = await runCli([...command.split(' '), 'manifest.yml'], { cwd });
  expect(stderr).toMatch(/^manifest.yml:4: error: .*\nmanifest.yml:5: warning: /);
  expect(status).toBe(1);
});
