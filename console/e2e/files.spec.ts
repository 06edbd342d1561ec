import { expect } from '@playwright/test';
import { join } from 'node:path';
import { PASSWORD } from './support/Karez';
import { sqliteRows } from './support/servers';
import { expectRows, test } from './support/test';

test('a newcomer goes from the setup link to a first task', async ({ visitor, page, karez }) => {
  await page.goto(karez.setupLink.href);
  await visitor.fill({ 'New password': PASSWORD, 'Repeat the password': PASSWORD });
  await visitor.shoot('setup');
  await visitor.press('Set the password');
  await expect(page.getByText('Make your first task')).toBeVisible();
  await visitor.shoot('welcome');
  await visitor.press('New task');
  await visitor.field('Task name').fill('First');
  await visitor.pick('Data source', 'Demo files');
  await visitor.testConnection();
  await visitor.next();
  await visitor.select('orders.csv');
  await visitor.button('Skip the first row').waitFor();
  await visitor.shoot('header-notice');
  await visitor.press('Skip the first row');
  await visitor.chooseTarget('Demo warehouse');
  await expect(page.getByTestId('ddl')).toContainText('CREATE TABLE');
  await visitor.saveAndStart();

  await visitor.expectState('done');
  await expect(page.getByTestId('task-rows')).toHaveText('1,000');
  await visitor.shoot('task-done');
  const query = 'SELECT count(*), sum(id) FROM orders';
  expect(await sqliteRows(join(karez.data, 'demo/warehouse.db'), query)).toEqual(['1000|500500']);
});

test('HDFS files and folders load by key, or by the choice to append', async ({ admin, page, scratch, warehouse }) => {
  const lake = await scratch.hdfs({
    'wells.csv': 'id|name\n1|东井\n2|West\n',
    'rain/april.csv': 'day|mm\n2026-04-01|3\n',
    'rain/may.csv': 'day|mm\n2026-05-01|4\n2026-05-01|4\n',
  });
  await admin.addSource('HDFS', 'lake', {
    'NameNode address': 'hdfs://karez',
    'Path of hdfs-site.xml': lake.site,
    'Working directory': lake.path,
  });
  for (const [name, file, column] of [
    ['wells', 'wells.csv', 'name'],
    ['rain', 'rain', 'mm'],
  ] as const) {
    await admin.press('Add metadata');
    await admin.dialog.getByLabel('Name', { exact: true }).fill(name);
    await admin.fill({ Delimiter: '|', 'File to sample': file });
    await admin.press('Take a sample');
    await admin.inferColumns(column);
    if (name === 'wells') await admin.field('Key: id').check();
    await admin.shoot('metadata-csv');
    await admin.saveDialog();
  }

  await admin.beginTask('Survey files', 'lake', 'files');
  await admin.field('Skip the first row').check();
  await admin.fill({ Parallelism: '2', 'Update frequency (seconds)': '1' });
  await expect(admin.field('Encoding')).toHaveValue('UTF-8');
  await admin.shoot('files-1');
  await admin.next();
  await admin.select('wells.csv');
  await admin.select('rain');
  await admin.shoot('files-2');
  await admin.chooseTarget('analytics');
  await admin.press('Save and start');
  await expect(page.getByTestId('fault')).toContainText('needs a key, or your choice to append');
  await admin.press('Append to 1 keyless table');
  await admin.saveAndStart();

  await admin.expectState('done');
  await expectRows(warehouse, 'SELECT * FROM wells ORDER BY id', ['1|东井', '2|West']);
  await expectRows(warehouse, 'SELECT * FROM rain ORDER BY day', ['2026-04-01|3', '2026-05-01|4', '2026-05-01|4']);
});

test.describe('in Chinese', () => {
  test.use({ locale: 'zh-CN' });

  test('a watched HDFS folder gives up each new file', async ({ admin, scratch, warehouse }) => {
    const lake = await scratch.hdfs({ 'inbox/a.json': '{"id":1,"place":{"city":"哈密"}}\n' });
    await admin.addSource('HDFS', 'lake', {
      'NameNode 地址': 'hdfs://karez',
      'hdfs-site.xml 路径': lake.site,
      工作目录: lake.path,
    });
    await admin.press('添加元数据');
    await admin.dialog.getByLabel('名称', { exact: true }).fill('visits');
    await admin.choose('JSON');
    await admin.press('添加列');
    await admin.press('添加列');
    await admin.fill({ '类型：1': 'int', '列名：1': 'id', '列名：2': 'city', 'JsonPath：2': '/place/city' });
    await admin.field('主键：id').check();
    await admin.saveDialog();

    await admin.beginTask('访客目录', 'lake', 'file_watch');
    await admin.fill({ '目录监听间隔（秒）': '1', '更新频率（秒）': '0.5' });
    await admin.shoot('watch-1');
    await admin.next();
    await admin.select('inbox');
    await admin.pick('元数据：inbox', 'visits');
    await admin.chooseTarget('analytics');
    await admin.saveAndStart();

    await expectRows(warehouse, 'SELECT * FROM inbox', ['1|哈密']);
    await lake.put('inbox/b.json', '{"id":1,"place":{"city":"鄯善"}}\n{"id":2,"place":{"city":"Yazd"}}\n');
    await expectRows(warehouse, 'SELECT * FROM inbox ORDER BY id', ['1|鄯善', '2|Yazd']);
    await admin.expectState('running');
  });
});
