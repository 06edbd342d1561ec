import { test as base, expect } from '@playwright/test';
import { Karez } from './Karez';
import { Scratch, type Database } from './servers';
import { User } from './User';

interface Fixtures {
  scratch: Scratch;
  karez: Karez;
  /** Has not logged in. */
  visitor: User;
  admin: User;
  /** An empty PostgreSQL database, which the server knows as the OushuDB target "analytics". */
  warehouse: Database;
}

export const test = base.extend<Fixtures>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads what a fixture needs from this pattern.
  async scratch({}, use) {
    const scratch = new Scratch();
    await use(scratch);
    await scratch.remove();
  },
  async karez({ scratch }, use) {
    const karez = await Karez.start(await scratch.folder());
    await use(karez);
    await karez.stop();
  },
  baseURL: ({ karez }, use) => use(karez.setupLink.origin),
  /** Any test fails if the page throws, breaks its content policy, meets a 5xx or asks another host for something. */
  async visitor({ page, locale, baseURL }, use) {
    const faults: string[] = [];
    page.on('pageerror', ({ message }) => faults.push(message));
    page.on('console', (line) => {
      if (line.type() === 'error' && !line.text().includes('status of 4')) faults.push(line.text());
    });
    page.on('request', (request) => {
      if (new URL(request.url()).origin !== baseURL) faults.push(request.url());
    });
    await use(new User(page, locale === 'zh-CN'));
    expect(faults).toEqual([]);
  },
  async admin({ visitor, karez, context }, use) {
    await context.addCookies(await karez.setUp());
    await visitor.page.goto('/');
    await use(visitor);
  },
  async warehouse({ scratch, karez, admin }, use) {
    const database = await scratch.postgres();
    await karez.connect('analytics', 'oushudb', { url: database.url, user: 'postgres' });
    await admin.page.reload();
    await use(database);
  },
});

/** Waits for these rows. Until then, the table need not exist. */
export function expectRows(database: Database, query: string, rows: string[]) {
  return expect.poll(() => database.sql(query).catch(String), { message: query, intervals: [250] }).toEqual(rows);
}
