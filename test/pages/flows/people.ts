import { expect, test } from 'vitest';
import { expectAccessible, follow, type Pages, press, text, texts, words } from '../support.ts';

export function peopleFlows(pages: Pages) {
  async function signIn(token: string, path: string) {
    const page = await pages.blank();
    await page.goto(pages.sandbox.url + path);
    await page.getByLabel('Token').fill(token);
    await press(page, 'Sign in');
    return page;
  }

  test('an admin makes tokens, a runner shares a job, and a viewer reads it until revoked', async () => {
    const admin = await pages.open('/tokens');
    await admin.getByLabel('Name', { exact: true }).fill('eve');
    await press(admin, 'Make the token');
    const viewer = await signIn(await admin.locator('#made code').innerText(), '/');
    await expectAccessible(admin);
    await texts(viewer.locator('.top nav a')).toEqual(['History', 'Cluster', 'API']);

    const { stdout } = await pages.sandbox.cli(['token', 'create', 'ada', '--role', 'runner']);
    const runner = await signIn(stdout.trim(), '/');
    await runner.getByLabel('Or paste text').fill('oak oak elm');
    await press(runner, 'Start');
    await words(runner).toEqual(['oak 2', 'elm 1']);
    await viewer.goto(runner.url());
    await text(viewer.locator('h1')).toBe('No such job');
    await press(runner, 'Share');
    await runner.locator('#unshare').waitFor();
    await follow(viewer, 'History');
    await viewer.locator('tbody a').click();
    await words(viewer).toEqual(['oak 2', 'elm 1']);
    expect(await viewer.locator('#actions, #rows tbody a[href]').count()).toBe(0);

    await press(runner, 'Sign out');
    await text(runner.locator('h1')).toBe('Sign in');
    await pages.sandbox.cli(['token', 'revoke', 'ada']);
    expect((await pages.sandbox.cli(['token', 'list'])).stdout).toMatch(/^Name.*\neve +viewer.*\n$/);
    await press(admin, 'Revoke');
    await text(admin.locator('.empty h2')).toBe('No named tokens yet');
    await viewer.reload();
    await text(viewer.locator('h1')).toBe('Sign in');
  });
}
