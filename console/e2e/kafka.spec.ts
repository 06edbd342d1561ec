import { expect } from '@playwright/test';
import { BROKER } from './support/servers';
import { expectRows, test } from './support/test';

const canal = (table: string, type: string, row: object, old?: object) => ({
  database: 'oasis',
  table,
  type,
  isDdl: false,
  data: [row],
  old: old ? [old] : null,
});

test.describe('in Chinese', () => {
  test.use({ locale: 'zh-CN' });

  test('Kafka CDC reads Canal messages, with metadata bound in bulk', async ({ admin, page, scratch, warehouse }) => {
    const topic = await scratch.topic();
    const well = canal('wells', 'INSERT', { id: '1', name: '东井' });
    const keeper = canal('keepers', 'INSERT', { id: '7', town: 'Nizwa' });
    await topic.send(well, canal('wells', 'INSERT', { id: '2', name: '西井' }), keeper);
    await admin.addSource('Kafka', 'events', { 'Broker 地址': BROKER });
    for (const [message, column] of [
      [well, 'name'],
      [keeper, 'town'],
    ] as const) {
      await admin.press('添加元数据');
      await admin.pick('消息类型', 'Canal');
      await admin.field('样例数据').fill(JSON.stringify(message, null, 2));
      await admin.inferColumns(column);
      await expect(admin.dialog.getByLabel('名称', { exact: true })).toHaveValue(`oasis.${message.table}`);
      if (message === keeper) await admin.field('主键：id').check();
      await admin.shoot('metadata-cdc');
      await admin.saveDialog();
    }
    await admin.shoot('kafka-source');

    await admin.beginTask('坎儿井变更', 'events', 'kafka_cdc');
    await expect(admin.field('操作类型路径')).toHaveValue('/type');
    await expect(admin.item('源表信息格式')).toContainText('/database');
    await admin.field('更新频率（秒）').fill('0.5');
    await admin.shoot('kafka-cdc-1');
    await admin.next();
    await admin.search(topic.name);
    await admin.select(topic.name);
    await admin.press('快速添加以全限定表名命名的元数据（2）');
    await admin.shoot('kafka-cdc-2');
    await admin.chooseTarget('analytics');
    await admin.press('保存并启动');
    await expect(page.getByTestId('fault')).toHaveText('CDC 任务必须配置主键：oasis.wells');
    await admin.shoot('kafka-cdc-4');
    await admin.press('列映射：oasis.wells');
    await admin.field('主键：id').check();
    await expect(page.getByTestId('ddl')).toContainText('PRIMARY KEY');
    await admin.press('完成');
    await admin.saveAndStart();

    await expectRows(warehouse, 'SELECT * FROM oasis.wells ORDER BY id', ['1|东井', '2|西井']);
    await topic.send(
      canal('wells', 'UPDATE', { id: '1', name: '新井' }, { name: '东井' }),
      canal('wells', 'DELETE', { id: '2', name: '西井' }),
    );
    await expectRows(warehouse, 'SELECT * FROM oasis.wells', ['1|新井']);
    await expectRows(warehouse, 'SELECT * FROM oasis.keepers', ['7|Nizwa']);
  });
});

test('a CDC template is edited to fit other messages', async ({ admin, karez, scratch, warehouse }) => {
  const topic = await scratch.topic();
  const change = (verb: string, id: number) => ({ database: 'oasis', table: 'wells', verb, rows: [{ id }] });
  await topic.send(change('DIG', 1), change('DIG', 2), change('DELETE', 1));
  await karez.connect('events', 'kafka', { 'bootstrap.servers': BROKER });
  await admin.beginTask('Digging', 'events', 'kafka_cdc');
  await admin.fill({ 'Path of the operation': '/verb', 'Path of the After image': '/rows' });
  await admin.field('INSERT').pressSequentially('DIG,');
  await expect(admin.item('CDC template')).toContainText('Custom');
  await admin.field('Update frequency (seconds)').fill('0.5');
  await admin.next();
  await admin.search(topic.name);
  await admin.select(topic.name);
  await admin.press('Add a table');
  await admin.press('Add metadata: 1');
  await admin.press('Take a sample');
  await admin.inferColumns('DELETE');
  await admin.field('Key: id').check();
  await admin.saveDialog();
  await expect(admin.field('Qualified table name: 1')).toHaveValue('oasis.wells');
  await admin.chooseTarget('analytics');
  await admin.saveAndStart();
  await expectRows(warehouse, 'SELECT * FROM oasis.wells', ['2']);
});

test('Kafka upsert reads a JSON topic and a CSV topic', async ({ admin, page, scratch, warehouse }) => {
  const [json, csv] = [await scratch.topic(), await scratch.topic()];
  await json.send({ id: 1, flow: 20 }, { id: 2, flow: 35 });
  await csv.send('1;open', '2;shut');
  await admin.addSource('Kafka', 'events', { Brokers: BROKER });
  await admin.press('Add metadata');
  await admin.dialog.getByLabel('Name', { exact: true }).fill('flows');
  await admin.field('Topic to sample').fill(json.name);
  await admin.press('Take a sample');
  await admin.inferColumns('flow');
  await admin.field('Key: id').check();
  await admin.saveDialog();

  await admin.beginTask('Gauges', 'events', 'kafka_upsert');
  await admin.field('Update frequency (seconds)').fill('0.5');
  await admin.next();
  for (const { name } of [json, csv]) {
    await admin.search(name);
    await admin.select(name);
  }
  await admin.pick(`Metadata: ${json.name}`, 'flows');
  await admin.press(`Add metadata: ${csv.name}`);
  await admin.choose('CSV');
  await admin.fill({ Name: 'gates', Delimiter: ';' });
  await admin.press('Take a sample');
  await admin.inferColumns('shut');
  await admin.fill({ 'Column name: 1': 'id', 'Column name: 2': 'position' });
  await admin.field('Key: id').check();
  await admin.saveDialog();
  await admin.fill({ [`Table name: ${json.name}`]: 'flows', [`Table name: ${csv.name}`]: 'gates' });
  await admin.shoot('upsert-2');
  await admin.chooseTarget('analytics');
  await expect(page.getByRole('table', { name: 'First mapped rows' })).toContainText('35');
  await admin.saveAndStart();

  await expectRows(warehouse, 'SELECT * FROM gates ORDER BY id', ['1|open', '2|shut']);
  await json.send({ id: 2, flow: 36 }, { id: 3, flow: null });
  await csv.send('1;shut');
  await expectRows(warehouse, 'SELECT * FROM flows ORDER BY id', ['1|20', '2|36', '3|NULL']);
  await expectRows(warehouse, 'SELECT * FROM gates ORDER BY id', ['1|shut', '2|shut']);
});
