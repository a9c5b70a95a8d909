import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FORMAT_VERSION, formats } from '../../shared/store/open.ts';
import { describeStores, newBinding, testStore } from '../support/stores.ts';

const things = { name: 'things' };
const byBytes = (a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b));

describeStores('records', (kind) => {
  test('a swap happens only on the expected version', async () => {
    const { records } = await testStore(kind);
    expect(await records.swap(things, 'a', 'no-such-version', 0)).toBeUndefined();
    expect(await records.get(things, 'a')).toBeUndefined();
    const first = await records.swap(things, 'a', undefined, 1);
    expect(await records.swap(things, 'a', undefined, 2)).toBeUndefined();
    const second = await records.swap(things, 'a', first, 1);
    expect(second).not.toBe(first);
    expect(await records.swap(things, 'a', first, 3)).toBeUndefined();
    expect(await records.get(things, 'a')).toEqual({ id: 'a', version: second, value: 1 });
  });

  test('a removal can be conditional, and a version never comes back', async () => {
    const { records } = await testStore(kind);
    const old = await records.swap(things, 'a', undefined, 1);
    await records.put(things, 'a', 2);
    expect(await records.remove(things, 'a', old)).toBe(false);
    expect(await records.remove(things, 'a', (await records.get(things, 'a')).version)).toBe(true);
    expect(await records.remove(things, 'a')).toBe(false);
    await records.swap(things, 'a', undefined, 1);
    expect(await records.swap(things, 'a', old, 3)).toBeUndefined();
    expect(await records.remove(things, 'a')).toBe(true);
  });

  test('one of many racers creates a record', async () => {
    const { records } = await testStore(kind);
    const versions = await Promise.all(Array.from({ length: 20 }, (_, n) => records.swap(things, 'a', undefined, n)));
    expect(versions.filter(Boolean)).toHaveLength(1);
    expect((await records.get(things, 'a')).value).toBe(versions.findIndex(Boolean));
  });

  test('any JSON comes back as it went in', async () => {
    const { records } = await testStore(kind);
    const odd = '{"$set":"$$NOW","a.b":"\\ud800","":null,"__proto__":{"_id":1},"\\u0000":[1e300,"é😀"]}';
    await records.put(things, '$odd', JSON.parse(odd));
    expect(JSON.stringify((await records.get(things, '$odd')).value)).toBe(JSON.stringify(JSON.parse(odd)));
    const large = 'é'.repeat(3 << 20);
    await records.put(things, 'large', large);
    expect((await records.get(things, 'large')).value === large).toBe(true);
  });

  test('what is past a limit is refused, and is not found', async () => {
    const { records } = await testStore(kind);
    await expect(records.put(things, 'x'.repeat(501), 1)).rejects.toThrow('500 bytes');
    await expect(records.put(things, 'a', 'x'.repeat(8 << 20))).rejects.toThrow('8 MB');
    await records.put(things, 'x'.repeat(500), 1);
    expect(await records.get(things, 'x'.repeat(5000))).toBeUndefined();
    expect(await records.list(things, { prefix: '語'.repeat(5000) })).toEqual([]);
  });

  test('a listing is any range of the ids in byte order', async () => {
    const { records } = await testStore(kind);
    const letters = fc.constantFrom('a', 'b', '/', '.', '\0', '\ud7ff', '\uffff', '😀', '\u{10ffff}');
    const id = fc.string({ unit: letters, maxLength: 3 });
    const ids = [...new Set(fc.sample(id, { numRuns: 120, seed: 1 }))].sort(byBytes);
    await Promise.all(ids.map((each) => records.put(things, each, each)));
    await Promise.all(['thing', 'things2'].map((name) => records.put({ name }, 'a', 'a neighbour')));
    const range = fc.record(
      { prefix: fc.string({ unit: letters, maxLength: 1 }), after: id, reverse: fc.boolean(), limit: fc.nat(9) },
      { requiredKeys: [] },
    );
    const matchesModel = async ({ prefix = '', after, reverse, limit }, listed) => {
      const wanted = (reverse ? ids.toReversed() : ids)
        .filter((each) => each.startsWith(prefix))
        .filter((each) => after === undefined || byBytes(each, after) === (reverse ? -1 : 1))
        .slice(0, limit);
      expect((await listed).map((record) => [record.id, record.value])).toEqual(wanted.map((each) => [each, each]));
    };
    const property = fc.asyncProperty(range, (asked) => matchesModel(asked, records.list(things, asked)));
    await fc.assert(property, { seed: 2, numRuns: 400 });
  });

  test('a store with an older format is marked as migrated, and one with a newer format is refused by name', async () => {
    const binding = await newBinding(kind);
    const [{ records }] = await Promise.all([testStore(binding), testStore(binding)]);
    expect((await records.get(formats, 'store')).value).toEqual({ version: FORMAT_VERSION });
    await records.put(formats, 'store', { version: 1 });
    await Promise.all([testStore(binding), testStore(binding)]);
    expect((await records.get(formats, 'store')).value).toEqual({ version: FORMAT_VERSION });
    await records.put(formats, 'store', { version: 99 });
    await expect(testStore(binding)).rejects.toMatchObject({
      reason: 'unsuitable',
      message: expect.stringMatching(/format version 99.*Upgrade Smelt/),
    });
  });
});
