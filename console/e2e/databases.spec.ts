import { expect } from '@playwright/test';
import { join } from 'node:path';
import { ORACLE, sqliteRows, ZOOKEEPER } from './support/servers';
import { expectRows, test } from './support/test';

test.describe('in Chinese', () => {
  test.use({ locale: 'zh-CN' });

  test('database CDC copies the history, then follows changes', async ({ admin, page, scratch }) => {
    const shop = await scratch.mysql(`
      CREATE TABLE orders (id int PRIMARY KEY, city varchar(20), amount decimal(8,2), note text);
      CREATE TABLE wells (id int PRIMARY KEY, depth int);
      INSERT INTO orders VALUES (1, '吐鲁番', 10.50, 'a'), (2, 'Yazd', 7, 'b');
      INSERT INTO wells VALUES (1, 30);`);
    const target = await scratch.postgres('CREATE SCHEMA ods; CREATE TABLE ods.shafts (id int PRIMARY KEY, depth int)');
    const [orders, wells] = [`${shop.name}.orders`, `${shop.name}.wells`];
    await admin.addSource('MySQL', 'shop', { 'JDBC URL': shop.url, 用户名: 'root' });
    await admin.addSource('OushuDB', '数仓', { 'JDBC URL': target.url, 用户名: 'postgres' });

    await admin.beginTask('订单实时同步', 'shop', 'database_cdc');
    await expect(page.getByTestId('connection-test')).toContainText(
      /格式正确.*已连接.*可读取 \d+ 张表.*可以读取变更日志/,
    );
    await expect(admin.field('同步历史')).toBeChecked();
    await admin.fill({ 并行度: '2', '更新频率（秒）': '0.5' });
    await admin.shoot('cdc-1');
    await admin.next();
    await admin.search(shop.name);
    await admin.select(orders);
    await admin.select(wells);
    await admin.shoot('cdc-2');
    await admin.chooseTarget('数仓');
    await admin.fill({ '目标 schema': 'ods', [`目标表：${wells}`]: 'ods.shafts' });
    await admin.pick(`建表方式：${wells}`, '已有表');
    await admin.press(`列映射：${orders}`);
    await admin.fill({ '目标列：id': 'order_id', '目标类型：city': 'text' });
    await admin.field('忽略：note').check();
    await expect(page.getByTestId('ddl')).toContainText('order_id');
    await expect(page.getByTestId('ddl')).not.toContainText('note');
    await expect(page.getByRole('table', { name: '映射后的前几行数据' })).toContainText('吐鲁番');
    await admin.shoot('columns');
    await admin.press('完成');
    await admin.press('检查全部表');
    await expect(page.getByText('2 张表全部检查通过')).toBeVisible();
    await admin.shoot('cdc-4');
    expect(await target.sql("SELECT to_regclass('ods.orders')")).toEqual(['NULL']);
    await admin.saveAndStart();

    const query = 'SELECT * FROM ods.orders ORDER BY order_id';
    await expectRows(target, query, ['1|吐鲁番|10.50', '2|Yazd|7.00']);
    await shop.sql(`
      UPDATE orders SET amount = 11 WHERE id = 1; DELETE FROM orders WHERE id = 2;
      INSERT INTO orders VALUES (3, '哈密', NULL, 'c'); INSERT INTO wells VALUES (2, 45);`);
    await expectRows(target, query, ['1|吐鲁番|11.00', '3|哈密|NULL']);
    await expectRows(target, 'SELECT * FROM ods.shafts ORDER BY id', ['1|30', '2|45']);
    await admin.expectState('running');
    await expect(page.getByText('实时同步中')).toHaveCount(2);
    await admin.shoot('task');
  });
});

test('a batch task runs on a schedule, each table in its sync mode', async ({ admin, page, scratch, warehouse }) => {
  const names = ['EACH', 'ONCE', 'SOME', 'NEWER', 'HIGHER', 'BOTH'];
  const columns = 'ID NUMBER(9) PRIMARY KEY, SEEN TIMESTAMP';
  const erp = await scratch.oracle(Object.fromEntries(names.map((name) => [name, columns])));
  const insert = (id: number, year: number) =>
    names.map((name) => `INSERT INTO #${name} VALUES (${id}, TIMESTAMP '${year}-01-01 00:00:00')`);
  await erp.sql(...insert(2, 2020), ...insert(3, 2021));
  const table = (name: string) => `FREEPDB1.SCOTT.${erp.prefix}${name}`;
  const ids = names
    .map((name) => `SELECT '${name}', string_agg(id::text, ' ' ORDER BY id) FROM ods.${erp.prefix}${name}`)
    .join(';');
  await admin.addSource('Oracle', 'erp', {
    'JDBC URL': ORACLE.url,
    'User name': ORACLE.user,
    Password: ORACLE.password,
  });

  await admin.beginTask('Nightly ERP', 'erp', 'database_batch');
  await admin.choose('Cron expression');
  await page.getByTestId('cron').fill('0 30 2 1 1 ? 2090-2099');
  await expect(page.getByRole('list', { name: 'The next five times' }).getByRole('listitem')).toHaveText(
    [0, 1, 2, 3, 4].map((year) => `209${year}-01-01 02:30:00`),
  );
  await admin.shoot('batch-1');
  await admin.choose('Interval');
  await admin.pick('Unit', 'seconds');
  await admin.fill({ Every: '3', Parallelism: '1' });
  await admin.next();
  await admin.search(erp.prefix);
  await admin.field(`Select ${table('EACH')}`).waitFor();
  await admin.field('Select all that are listed').check();
  await expect(page.getByRole('complementary')).toContainText('Time macros');
  await admin.pick(`Sync mode: ${table('ONCE')}`, 'first run only');
  await admin.pick(`Sync mode: ${table('SOME')}`, 'where condition');
  await admin.field(`Where condition: ${table('SOME')}`).fill("ID > 2 AND SEEN < DATE '$[yyyy-MM-dd-1]'");
  await admin.pick(`Sync mode: ${table('NEWER')}`, 'by timestamp');
  await admin.pick(`Timestamp column: ${table('NEWER')}`, 'SEEN');
  await admin.pick(`Sync mode: ${table('HIGHER')}`, 'by number');
  await admin.pick(`Incrementing column: ${table('HIGHER')}`, 'ID ·');
  await admin.pick(`Sync mode: ${table('BOTH')}`, 'by both');
  await admin.pick(`Timestamp column: ${table('BOTH')}`, 'SEEN');
  await admin.next();
  await expect(page.getByTestId('fault')).toContainText(table('BOTH'));
  await admin.shoot('batch-2');
  await admin.pick(`Incrementing column: ${table('BOTH')}`, 'ID ·');
  await admin.chooseTarget('analytics');
  await admin.field('Target schema').fill('ods');
  await admin.pick('Table names: Letter case', 'Lower case');
  await admin.pick('Column names: Letter case', 'Lower case');
  await expect(page.getByTestId('ddl')).toContainText('seen');
  await admin.shoot('batch-4');
  await admin.saveAndStart();

  await expectRows(warehouse, ids, ['EACH|2 3', 'ONCE|2 3', 'SOME|3', 'NEWER|2 3', 'HIGHER|2 3', 'BOTH|2 3']);
  // One row is newer with a lower number, and the other is older with a higher one.
  await erp.sql(...insert(1, 2022), ...insert(4, 2019), 'DELETE FROM #EACH WHERE ID = 2');
  await expectRows(warehouse, ids, ['EACH|1 3 4', 'ONCE|2 3', 'SOME|3 4', 'NEWER|1 2 3', 'HIGHER|2 3 4', 'BOTH|1 2 3']);
  await admin.openTab('Runs');
  await expect(page.getByRole('cell', { name: 'Schedule', exact: true }).nth(1)).toBeVisible();
  // The buttons move whenever a run begins or ends, so a click can miss.
  await expect(async () => {
    const nextRun = page.getByTestId('task-next-run');
    if ((await nextRun.innerText()) !== 'Schedule off')
      await page.getByRole('button', { name: /^Stop/ }).click({ timeout: 5000 });
    await expect(nextRun).toHaveText('Schedule off', { timeout: 5000 });
  }).toPass({ timeout: 60_000 });
  await admin.shoot('runs');
  await admin.chooseFromMenu('Backfill');
  await admin.fill({ From: '2024-01-01T00:00', To: '2024-02-01T00:00' });
  await admin.press('Backfill', admin.dialog);
  await expect(admin.dialog.locator('.ant-form-item-explain-error, [data-testid=problem]')).toContainText(/1,?000/);
  await admin.shoot('backfill');
});

test('a backfill reads each past day by its time macro', async ({ admin, page, scratch }) => {
  const file = join(await scratch.folder(), 'rain.db');
  await sqliteRows(
    file,
    'CREATE TABLE rain (day text PRIMARY KEY, mm integer)',
    "INSERT INTO rain VALUES ('2024-03-01', 1), ('2024-03-02', 2), ('2024-03-03', 3), ('2024-03-04', 4)",
  );
  const target = await scratch.postgres();
  await admin.addSource('SQLite', 'gauge', { 'JDBC URL': `jdbc:sqlite:${file}` });
  await admin.beginTask('Rain', 'gauge', 'database_batch');
  await admin.choose('Cron expression');
  await admin.field('Time zone').fill('Shanghai');
  await page.getByTitle('Asia/Shanghai').click();
  await admin.next();
  await page.getByLabel(/^Select .*rain$/).check();
  await admin.press('Set the sync mode in bulk');
  await admin.pick('Sync mode: 1 selected', 'where condition');
  await admin.field('Where condition: 1 selected').fill("day = '$[yyyy-MM-dd-1]'");
  await admin.shoot('bulk-sync');
  await admin.press('Apply to 1 table');
  await admin.next();
  await admin.press('Add a target');
  await admin.choose('Greenplum');
  await admin.fill({ Name: 'mart', 'JDBC URL': target.url, 'User name': 'postgres' });
  await admin.shoot('add-target');
  await admin.saveDialog();
  await admin.testConnection();
  await admin.next();
  await admin.field('Target schema').fill('public');
  await admin.press('Save');
  await admin.expectState('idle');

  // The browser is in UTC, where 02:00 in Shanghai is 18:00 of the day before.
  await admin.chooseFromMenu('Backfill');
  await admin.fill({ From: '2024-03-02T12:00', To: '2024-03-04T12:00' });
  await admin.press('Backfill', admin.dialog);
  await admin.openTab('Runs');
  await expect(page.getByRole('row', { name: /Done Backfill/ })).toHaveCount(2);
  await expectRows(target, 'SELECT * FROM rain ORDER BY day', ['2024-03-02|2', '2024-03-03|3']);
});

test('a table goes into HBase by its row key and families', async ({ admin, page, scratch }) => {
  const source = await scratch.postgres(`
    CREATE TABLE wells (oasis text, code text, keeper text, soil text, PRIMARY KEY (oasis, code));
    INSERT INTO wells VALUES ('turpan', 'a', 'Li', 'loess'), ('yazd', 'b', 'Sara', 'gravel')`);
  const table = scratch.hbaseTable();
  await admin.addSource('PostgreSQL', 'survey', { 'JDBC URL': source.url, 'User name': 'postgres' });
  await admin.addSource('HBase', 'wide', { 'ZooKeeper quorum': ZOOKEEPER });
  await admin.shoot('sources');

  await admin.beginTask('Wells', 'survey', 'database_batch');
  await admin.next();
  await page.getByLabel(/^Select .*public\.wells$/).check();
  await admin.chooseTarget('wide');
  await admin.fill({ 'HBase table': table.name, 'Row key delimiter': '/', 'Family: soil': 'ground' });
  await expect(page.getByTestId('ddl')).toContainText(new RegExp(`${table.name}.*ground`, 's'));
  await admin.shoot('hbase');
  await admin.saveAndStart();

  await admin.expectState('done');
  expect(await table.cells()).toEqual([
    'turpan/a cf:keeper Li',
    'turpan/a ground:soil loess',
    'yazd/b cf:keeper Sara',
    'yazd/b ground:soil gravel',
  ]);
});
