import { describe, expect, test } from 'vitest';
import type { Metadata, Options, TaskDraft } from '../../api/types';
import { EMPTY_DRAFT, NO_RULE, type Draft } from './draft';
import { faultsOf, fieldOf } from './faults';
import { fromTask } from './fromTask';
import { toJob, toTask } from './toTask';

function task(
  plugin: string,
  source: Options,
  sink: Options = {},
  env: Options = { 'job.mode': 'BATCH' },
  sinkPlugin = 'Jdbc',
): TaskDraft {
  const job = {
    env,
    sources: [{ plugin, connection: 1, options: source }],
    transforms: [],
    sinks: [{ plugin: sinkPlugin, connection: 2, options: sink }],
  };
  return { name: 'task', job, schedule: null, cluster: null, webhook: null };
}
function draftOf(saved: TaskDraft): Draft {
  const draft = fromTask(saved);
  if (!draft) throw new Error('the wizard cannot show the task');
  return draft;
}
const sinkOf = (draft: Draft, columns?: Map<string, string[]>) => toJob(draft, columns).sinks[0]?.options;

const STREAMING = { 'job.mode': 'STREAMING' };
const TABLES = { table_list: [{ table_path: 'HR.T_EMP', extract_mode: 'full' }, { table_path: 'HR.DEPT' }] };
const FILES = {
  skip_header_row_number: 1,
  encoding: 'GBK',
  tables_configs: [{ path: 'in/a.csv', metadata: 'm', schema: { table: 'a' } }],
};
const CHANGES = {
  topic: 'a,b',
  start_mode: 'earliest',
  format: 'canal_json',
  tables_configs: [{ metadata: 'm', schema: { table: 'inventory.products' } }],
};
const TEMPLATE = {
  op_path: '/op',
  op_values: { insert: ['I'], update: ['U'], delete: ['D'], truncate: [], ignore: [] },
  table_paths: ['/t'],
  after_path: '/new',
};

describe('a saved task comes out of the wizard as it went in', () => {
  test.each<[string, TaskDraft]>([
    [
      'database batch',
      {
        ...task(
          'Jdbc',
          {
            table_list: [
              { table_path: 's.a', extract_mode: 'where', where_condition: "day = '$[yyyyMMdd-1]'" },
              {
                table_path: 's.b',
                extract_mode: 'timestamp_incrementing',
                timestamp_column: 'at',
                incrementing_column: 'id',
              },
            ],
          },
          { table: 'ods.x_${table_name}', field_ide: 'LOWERCASE', schema_save_mode: 'ERROR_WHEN_SCHEMA_NOT_EXIST' },
          { 'job.mode': 'BATCH', parallelism: 4, max_rejected_rows: 0, time_zone: 'Asia/Shanghai' },
        ),
        schedule: { cron: '0 2 * * *', time_zone: 'Asia/Shanghai', missed: 'all' },
        cluster: 3,
      },
    ],
    [
      'database CDC',
      {
        ...task(
          'Oracle-CDC',
          { 'table-names': ['HR.EMP'], 'startup.mode': 'latest' },
          {
            tables: [
              {
                source: 'HR.EMP',
                target: 'people',
                primary_keys: ['emp_id'],
                schema_save_mode: 'ERROR_WHEN_SCHEMA_NOT_EXIST',
                columns: [
                  { source: 'ID', target: 'emp_id', type: 'bigint' },
                  { source: 'PHOTO', skip: true },
                ],
              },
            ],
          },
          { ...STREAMING, 'checkpoint.interval': 1500 },
        ),
        webhook: { url: '********', max_lag_seconds: 60 },
      },
    ],
    [
      'Kafka upsert',
      task(
        'Kafka',
        { start_mode: 'latest', tables_configs: [{ topic: 'a.b', metadata: 'm', schema: { table: 'a_b' } }] },
        { tables: [{ source: 'a_b', primary_keys: [], data_save_mode: 'APPEND_DATA' }] },
        STREAMING,
      ),
    ],
    ['Kafka CDC', task('Kafka', CHANGES, {}, STREAMING)],
    ['Kafka CDC with a template', task('Kafka', { ...CHANGES, format: 'custom_json', cdc: TEMPLATE }, {}, STREAMING)],
    [
      'files into HBase',
      task(
        'HdfsFile',
        FILES,
        { table: 'n:t', rowkey_column: ['a', 'b'], rowkey_delimiter: '', family_name: { all_columns: 'f', c: 'g' } },
        undefined,
        'Hbase',
      ),
    ],
    ['watched folders', task('LocalFile', { ...FILES, discovery_mode: 'continuous', scan_interval: 5 }, {}, STREAMING)],
    [
      'options that the wizard does not know',
      task(
        'Jdbc',
        { fetch_size: 9, table_list: [{ table_path: 's.a', extract_mode: 'full', where_condition: 'a > 1' }] },
        {
          strip_nul: true,
          schema_save_mode: 'RECREATE_SCHEMA',
          tables: [{ source: 's.a', table_options: 'WITH (x=1)', schema_save_mode: 'IGNORE' }],
        },
        { 'job.mode': 'BATCH', 'job.retry.times': 7, time_zone: 'UTC' },
      ),
    ],
  ])('%s', (_, saved) => {
    const stored = JSON.parse(JSON.stringify(draftOf(saved))) as Draft;
    expect(toTask(stored)).toStrictEqual(saved);
  });
});

test.each<[string, TaskDraft]>([
  ['a query', task('Jdbc', { query: 'SELECT 1' })],
  ['a pattern', task('Jdbc', { table_list: [{ table_path: 's.*', use_regex: true }] })],
  ['a log position', task('MySQL-CDC', { 'table-names': ['s.a'], 'startup.mode': 'specific' }, {}, STREAMING)],
  ['columns without metadata', task('LocalFile', { path: 'a.csv', file_format_type: 'csv' })],
  ['two header rows', task('LocalFile', { ...FILES, skip_header_row_number: 2 })],
  ['a mapping by a short name', task('Jdbc', TABLES, { tables: [{ source: 'DEPT', target: 'd' }] })],
  ['another sink', task('Jdbc', TABLES, {}, {}, 'Console')],
])('%s is beyond the wizard', (_, saved) => {
  expect(fromTask(saved)).toBeUndefined();
});

describe('bulk rules', () => {
  const base = draftOf(task('Jdbc', TABLES));
  const lower = { ...NO_RULE, letterCase: 'LOWERCASE' as const };

  test('case, prefix and schema need no entry, for any number of tables', () => {
    const objects = Array.from({ length: 5000 }, (_, index) => ({ name: `HR.T${index}` }));
    const rules = { ...base.rules, schema: 'ods', tables: { ...lower, prefix: 'hr_' }, columns: lower };
    expect(sinkOf({ ...base, objects, rules })).toEqual({ table: 'ods.hr_${table_name}', field_ide: 'LOWERCASE' });
  });

  test('a replacement lists only the tables that it changes', () => {
    const rules = { ...base.rules, tables: { ...NO_RULE, find: 'T_' } };
    expect(sinkOf({ ...base, rules })).toEqual({ tables: [{ source: 'HR.T_EMP', target: 'HR.EMP' }] });
  });

  test('the case of columns does not spread to tables', () => {
    expect(sinkOf({ ...base, objects: [{ name: 'HR.DEPT' }], rules: { ...base.rules, columns: lower } })).toEqual({
      field_ide: 'LOWERCASE',
      tables: [{ source: 'HR.DEPT', target: 'HR.DEPT' }],
    });
  });

  test('a column prefix reaches the key, and gives way to a typed name', () => {
    const objects = [{ name: 't', mapping: { key: ['a', 'b'], columns: [{ source: 'b', target: 'own' }] } }];
    const rules = { ...base.rules, columns: { ...NO_RULE, prefix: 'c_' } };
    expect(sinkOf({ ...base, objects, rules }, new Map([['t', ['a', 'b']]]))).toEqual({
      tables: [
        {
          source: 't',
          primary_keys: ['c_a', 'own'],
          columns: [
            { source: 'b', target: 'own' },
            { source: 'a', target: 'c_a' },
          ],
        },
      ],
    });
  });

  test('a literal table and key of the sink go to each table', () => {
    expect(sinkOf(draftOf(task('LocalFile', FILES, { table: 'sales', primary_keys: ['id'] })))).toEqual({
      tables: [{ source: 'a', target: 'sales', primary_keys: ['id'] }],
    });
  });
});

describe('faults', () => {
  const keyless: Metadata = { id: 1, name: 'm', format: 'json', columns: [{ name: 'id', type: 'int' }], key: [] };
  const reasons = (draft: Draft, metadata = keyless) =>
    faultsOf(draft, new Map([['m', metadata]]), true).map(({ reason }) => reason);
  const appending = (source: string) => ({ tables: [{ source, primary_keys: [], data_save_mode: 'APPEND_DATA' }] });

  test('a new table for a file needs a key, or the choice to append', () => {
    expect(reasons(draftOf(task('LocalFile', FILES)))).toEqual(['keyOrAppend']);
    expect(reasons(draftOf(task('LocalFile', FILES)), { ...keyless, key: ['id'] })).toEqual([]);
    expect(reasons(draftOf(task('LocalFile', FILES, appending('a'))))).toEqual([]);
    expect(reasons(draftOf(task('LocalFile', FILES, { schema_save_mode: 'ERROR_WHEN_SCHEMA_NOT_EXIST' })))).toEqual([]);
  });

  test('CDC cannot append', () => {
    expect(reasons(draftOf(task('Kafka', CHANGES, appending('inventory.products'), STREAMING)))).toEqual(['key']);
  });

  test('a rule may not merge tables', () => {
    const draft = { ...draftOf(task('Jdbc', TABLES)), objects: [{ name: 'a.t' }, { name: 'b.t' }] };
    expect(reasons(draft)).toEqual([]);
    expect(reasons({ ...draft, rules: { ...EMPTY_DRAFT.rules, schema: 'ods' } })).toEqual(['sameTarget']);
  });

  test('the server’s pointer finds the closest field', () => {
    const at = (field: string) => fieldOf({ code: 'invalid', message: '', hint: null, field });
    expect(['/schedule/cron', '/job/sinks/0/options/table', '/job/sinks/0/options/tables/2', '/job'].map(at)).toEqual([
      'schedule',
      'tableName',
      'mapping',
      undefined,
    ]);
  });
});
