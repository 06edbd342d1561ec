import { expect, type Page } from '@playwright/test';
import { text } from 'node:stream/consumers';
import { PASSWORD } from './support/Karez';
import { FLINK } from './support/servers';
import { expectRows, test } from './support/test';

const WELLS = 'CREATE TABLE wells (id int PRIMARY KEY, depth int); INSERT INTO wells VALUES (1, 30), (2, 45)';
const WELL_ROWS = 'SELECT * FROM wells ORDER BY id';

const copyJob = (source: string, target: string) => `
source { Jdbc { url = "${source}", user = postgres, password = "a-kept-secret", table_path = "public.wells" } }
sink { Jdbc { url = "${target}", user = postgres, table = "public.wells" } }`;

async function downloaded(page: Page, ask: () => Promise<void>): Promise<string> {
  const [download] = await Promise.all([page.waitForEvent('download'), ask()]);
  return text(await download.createReadStream());
}

test('a stream is stopped, resumed, verified and resynced', async ({ admin, page, karez, scratch, warehouse }) => {
  const source = await scratch.postgres(WELLS);
  await karez.connect('survey', 'postgres', { url: source.url, user: 'postgres' });
  await admin.beginTask('Wells', 'survey', 'database_cdc');
  await admin.field('Update frequency (seconds)').fill('0.5');
  await admin.next();
  await page.getByLabel(/^Select .*public\.wells$/).check();
  await admin.chooseTarget('analytics');
  await admin.saveAndStart();
  await expectRows(warehouse, WELL_ROWS, ['1|30', '2|45']);

  await admin.press('Stop');
  await admin.expectState('stopped');
  await source.sql('INSERT INTO wells VALUES (3, 60)');
  await admin.press('Resume');
  await expectRows(warehouse, WELL_ROWS, ['1|30', '2|45', '3|60']);

  await warehouse.sql('UPDATE wells SET depth = 999 WHERE id = 1; DELETE FROM wells WHERE id = 2');
  await admin.openTab('Verification');
  await admin.press('Verify');
  await expect(page.getByTestId('verdict')).toContainText('Differences or errors in 1 table');
  await expect(page.getByRole('table', { name: 'Differences' })).toContainText('999');
  await admin.shoot('verification');
  await admin.openTab('Tables');
  await page.getByRole('button', { name: /^Resync/ }).click();
  await admin.press('OK');
  await expectRows(warehouse, WELL_ROWS, ['1|30', '2|45', '3|60']);
  await admin.openTab('Verification');
  await admin.press('Verify');
  await expect(page.getByTestId('verdict')).toContainText('equal in 1 table');
  await admin.openTab('Log');
  await expect(page.getByRole('log')).toContainText('info');
  await admin.shoot('log');

  await admin.press('Stop');
  await admin.expectState('stopped');
  await admin.chooseFromMenu('Delete');
  await admin.shoot('delete');
  await admin.press('Delete', admin.dialog);
  await expect(page.getByText('Make your first task')).toBeVisible();
  expect(await source.sql('SELECT slot_name FROM pg_replication_slots WHERE database = current_database()')).toEqual(
    [],
  );
});

test('a draft survives a reload, and a saved task is edited', async ({ admin, page, karez, scratch, warehouse }) => {
  const source = await scratch.postgres(`${WELLS}; CREATE SCHEMA canal; CREATE TABLE canal.gates AS SELECT 7 AS id`);
  await karez.connect('survey', 'postgres', { url: source.url, user: 'postgres' });
  const wells = page.getByLabel(/^Select .*public\.wells$/);
  await admin.beginTask('Survey', 'survey', 'database_batch');
  await admin.next();
  await wells.check();
  await page.reload();
  await expect(page.getByText('Your unsaved draft is back')).toBeVisible();
  await expect(wells).toBeChecked();
  await admin.chooseTarget('analytics');
  await admin.field('Table names: Prefix').fill('raw_');
  await admin.saveAndStart();
  await admin.expectState('done');

  await admin.chooseFromMenu('Edit');
  await expect(admin.field('Task name')).toHaveValue('Survey');
  await admin.field('Task name').fill('Survey with gates');
  await admin.testConnection();
  await admin.next();
  await expect(wells).toBeChecked();
  await page.getByLabel(/^Select .*canal\.gates$/).check();
  await admin.next();
  await admin.testConnection();
  await admin.next();
  await expect(admin.field('Table names: Prefix')).toHaveValue('raw_');
  await admin.saveAndStart();
  await expect(page.getByRole('heading', { name: 'Survey with gates' })).toBeVisible();
  await expectRows(warehouse, 'SELECT * FROM raw_wells ORDER BY id; SELECT * FROM canal.raw_gates', [
    '1|30',
    '2|45',
    '7',
  ]);
  await page.goto('/tasks/new');
  await expect(admin.field('Task name')).toHaveValue('');
});

test('what the server refuses is shown at its field', async ({ admin, page }) => {
  const errorAt = (label: string) => admin.item(label).locator('.ant-form-item-explain-error');
  await page.goto('/sources/new');
  await admin.choose('PostgreSQL');
  await admin.fill({ Name: 'survey', 'JDBC URL': 'not an address', 'User name': 'postgres' });
  await admin.press('Save');
  await expect(errorAt('JDBC URL')).toContainText('jdbc:');
  await admin.shoot('field-error');
  await admin.fill({ Name: 'Demo files', 'JDBC URL': 'jdbc:postgresql://127.0.0.1:15502/no_such_database' });
  await admin.press('Test connection');
  await expect(page.getByTestId('connection-test')).toContainText('The connection test failed');
  await admin.press('Save');
  await expect(errorAt('Name')).toBeVisible();
  await admin.shoot('test-failed');

  await admin.beginTask('Visits', 'Demo files', 'files');
  await admin.choose('Cron expression');
  await page.getByTestId('cron').fill('61 * * * *');
  await expect(page.locator('.ant-form-item-has-error').getByTestId('cron')).toBeVisible();
  await page.getByTestId('cron').fill('0 2 * * *');
  await admin.field('Webhook URL').fill('not an address');
  await admin.next();
  await admin.select('visits');
  await admin.chooseTarget('Demo warehouse');
  await admin.press('Save');
  await expect(errorAt('Webhook URL')).toBeInViewport();
  await admin.shoot('wizard-error');
});

test('rejected rows keep their reasons, and markup stays text', async ({ admin, page, scratch, warehouse }) => {
  const markup = '<img src=x onerror=document.title=1><b>deep</b>';
  const folder = await scratch.folder({ 'wells.csv': `1,${markup}\n${markup},bad\n=1+1,formula\n` });
  await admin.addSource('Local files', 'drop', { 'Working directory': folder });
  await admin.press('Add metadata');
  await admin.dialog.getByLabel('Name', { exact: true }).fill('wells');
  await admin.field('Sample').fill(`id,note\n1,${markup}`);
  await admin.inferColumns(markup);
  await admin.field('Key: id').check();
  await admin.saveDialog();
  await admin.beginTask('<i>Wells</i>', 'drop', 'files');
  await admin.field('Limit of rejected rows').fill('5');
  await admin.next();
  await admin.select('wells.csv');
  await admin.chooseTarget('analytics');
  await expect(page.getByRole('table', { name: 'First mapped rows' })).toContainText(markup);
  await admin.saveAndStart();

  await admin.expectState('done');
  await expectRows(warehouse, WELL_ROWS, [`1|${markup}`]);
  await expect(page.getByRole('heading', { name: '<i>Wells</i>' })).toBeVisible();
  await expect(page.getByTestId('task-rejected')).toHaveText('2');
  await admin.openTab('Rejected rows');
  await expect(page.getByRole('row').filter({ hasText: `${markup},bad` })).toContainText('wells.csv');
  await expect(page.locator('main img')).toHaveCount(0);
  await admin.shoot('rejected');
  const csv = await downloaded(page, () => admin.follow('Download as CSV'));
  expect(csv).toContain(markup);
  // A spreadsheet must not take it for a formula.
  expect(csv).toContain("'=1+1,formula");
});

test('a job file is imported, run, and exported without its secret', async ({ admin, page, scratch }) => {
  const [source, target] = [await scratch.postgres(WELLS), await scratch.postgres()];
  const job = copyJob(source.url, target.url);
  await admin.press('Import a job file');
  await admin.fill({ Name: 'Imported', 'Job file': job.replace('table_path', 'table_pth') });
  await admin.press('Import');
  await expect(admin.item('Job file').locator('.ant-form-item-explain-error')).toContainText('table_pth');
  await admin.shoot('import');
  await admin.field('Job file').fill(job);
  await admin.press('Import');
  await admin.press('Run now');
  await admin.expectState('done');
  await expectRows(target, WELL_ROWS, ['1|30', '2|45']);

  const exported = await downloaded(page, () => admin.chooseFromMenu('Export as a job file'));
  expect(exported).toContain(source.url);
  expect(exported).toContain('${');
  expect(exported).not.toContain('a-kept-secret');

  await source.sql('DROP TABLE wells');
  await admin.press('Run now');
  await admin.expectState('failed');
  await expect(page.getByTestId('problem')).toContainText('wells');
  await admin.shoot('task-failed');
  await admin.chooseFromMenu('Edit');
  await admin.field('Task as JSON').or(admin.field('Task name')).waitFor();
  await admin.shoot('edit-imported');
});

test('a Flink cluster shows its slots, and is on offer in the wizard', async ({ admin, page }) => {
  await admin.follow('Flink clusters');
  await admin.press('Add a cluster');
  await admin.fill({ Name: 'lab', 'REST address': FLINK });
  await admin.saveDialog();
  await expect(page.getByRole('row', { name: /lab/ })).toContainText(/Running.*\d+ \/ [1-9]/);
  await admin.shoot('clusters');
  await admin.beginTask('Visits', 'Demo files', 'files');
  await admin.pick('Run on', 'slots free');
});

test.describe('in Chinese', () => {
  test.use({ locale: 'zh-CN' });

  test('a read-only user watches, and can change nothing', async ({ admin: user, page, karez, scratch }) => {
    const [source, target] = [await scratch.postgres(WELLS), await scratch.postgres()];
    await karez.call('POST', '/task-imports', { name: '水井', text: copyJob(source.url, target.url) });
    await user.follow('用户');
    await user.press('新建用户');
    await user.fill({ 用户名: 'li', 新密码: PASSWORD });
    await user.shoot('users');
    await user.saveDialog();
    // In a login of its own, since logging out would end the one that clears the scene.
    await page.context().clearCookies();
    await page.goto('/tasks/new');
    await user.fill({ 用户名: 'li', 密码: 'not the password' });
    await user.press('登录');
    await expect(user.item('密码')).toContainText('用户名或密码错误');
    await user.shoot('login');
    await user.field('密码').fill(PASSWORD);
    await user.press('登录');

    await page.waitForURL('**/tasks');
    await expect(page.getByRole('link', { name: '水井' })).toBeVisible();
    await expect(page.getByRole('main').getByRole('button', { name: /新建|导入|运行|更多/ })).toHaveCount(0);
    await user.shoot('viewer');
    await user.follow('水井');
    await user.expectState('idle');
    await expect(user.button('立即运行')).toHaveCount(0);
    await user.follow('数据源');
    await user.follow('Demo files');
    await expect(user.field('工作目录')).toBeDisabled();

    await page.getByTestId('account-menu').click();
    await page.getByRole('menuitem', { name: 'API 令牌' }).click();
    await user.press('新建令牌');
    await user.dialog.getByLabel('名称').fill('监控');
    await user.saveDialog();
    const headers = { Authorization: `Bearer ${await page.getByTestId('token-secret').innerText()}` };
    expect((await page.request.get('/api/tasks', { headers })).status()).toBe(200);
    expect((await page.request.post('/api/tasks/1/run', { headers })).status()).toBe(403);
    await user.shoot('tokens');
    await page.getByTestId('account-menu').click();
    await page.getByRole('menuitem', { name: '修改密码' }).click();
    await user.fill({ 当前密码: PASSWORD, 新密码: 'another long password', 确认密码: 'another long password' });
    await user.shoot('password');
    await user.saveDialog();
    await page.getByTestId('account-menu').click();
    await page.getByRole('menuitem', { name: '退出登录' }).click();
    await user.button('登录').waitFor();
    expect((await page.request.get('/api/tasks', { headers })).status()).toBe(401);
  });
});
