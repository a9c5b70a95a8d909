import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { declarations, maskedSettings, readSettings, settingVariable } from '../../shared/platform/settings.ts';

test('settings come from their variables, or else their defaults', () => {
  const env = {
    SMELT_HEARTBEAT: ' 200ms',
    SMELT_BLUEPRINT_CAPACITY: 'words=64M, __proto__=1K',
    SMELT_MAX_ATTEMPTS: '',
  };
  const settings = readSettings(env);
  expect(settings).toMatchObject({ heartbeat: 200, maxAttempts: 3, maxRecord: 16 << 20, logLevel: 'info' });
  expect(settings.capacity).toBeUndefined();
  expect(Object.entries(settings.blueprintCapacity)).toEqual([
    ['words', 64 << 20],
    ['__proto__', 1024],
  ]);
});

test('every bad value is reported at once, with what it must be', () => {
  const env = { SMELT_LOG_LEVEL: 'loud', SMELT_QUEUE_BYTES: '1K', SMELT_BLUEPRINT_CAPACITY: 'a', SMELT_HEARTBEAT: '5' };
  expect(() => readSettings(env)).toThrow(
    /LOG_LEVEL is "loud".*debug, info.*\n.*QUEUE_BYTES.*at least 4 KB.*\n.*name=size.*\n.*HEARTBEAT.*a duration/,
  );
});

test('the shown settings mask the token', () => {
  expect(maskedSettings(readSettings({ SMELT_TOKEN: 'hunter2' }))).toMatchObject({ token: '********', capacity: null });
  expect(maskedSettings(readSettings({})).token).toBeNull();
});

test('the reference table is current', async () => {
  const rows = declarations.map(([name, { type, default: value, apps, description }]) => {
    const readers = apps.length === 4 ? 'all apps' : apps.join(', ');
    return [
      `\`${name}\``,
      `\`${settingVariable(name)}\``,
      type.name,
      value ? `\`${value}\`` : '',
      readers,
      description,
    ];
  });
  const table = [['Setting', 'Variable', 'Type', 'Default', 'Read by', 'Meaning'], Array(6).fill('---'), ...rows];
  const page = readFileSync(new URL('../../docs/reference/settings.md', import.meta.url), 'utf8');
  const current = page.replace(/^\| Setting .*\n(\|.*\n)*/m, () =>
    table.map((row) => `| ${row.join(' | ')} |\n`).join(''),
  );
  expect(current).toContain('SMELT_MAX_ATTEMPTS');
  await expect(current).toMatchFileSnapshot('../../docs/reference/settings.md');
});
