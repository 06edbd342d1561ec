import { counted, dictionary } from '../../i18n/language';

export const objectsText = dictionary({
  allSchemas: ['All schemas', '全部 schema'],
  schemas: ['Schemas', 'Schema'],
  onlySelected: ['Only selected', '仅看已选'],
  selectAll: ['Select all that are listed', '全选'],
  selected: [(count: number) => `${count.toLocaleString('en')} selected`, (count: number) => `已选 ${count} 个`],
  gone: ['Not in the source', '源端不存在'],
  noTables: ['No table matches, or the login may read none.', '没有匹配的表，或该账号没有可读的表。'],
  syncMode: ['Sync mode', '同步方式'],
  syncSettings: ['Condition or column', '条件或列'],
  unsetMode: ['As the task’s options say', '沿用任务配置'],
  bulkSync: ['Set the sync mode in bulk', '批量设置同步方式'],
  bulkMetadata: ['Set metadata in bulk', '批量设置元数据'],
  applyTo: [(count: number) => `Apply to ${counted(count, 'table')}`, (count: number) => `应用到 ${count} 张表`],
  bulkScope: ['This sets the selected tables that the list now shows.', '将应用到当前列表中已勾选的表。'],
  topic: ['Topic', 'Topic'],
  topics: ['Topics', '选择 Topic'],
  partitions: ['Partitions', '分区数'],
  file: ['File or folder', '文件或目录'],
  hasHeader: [
    (path: string) => `${path} starts with a header, which would be loaded as a row.`,
    (path: string) => `${path} 的首行是列名，当前会被当作数据导入。`,
  ],
  size: ['Size', '大小'],
  top: ['Working directory', '工作目录'],
  chooseMetadata: ['Choose metadata', '选择元数据'],
  tableName: ['Table name', '表名'],
  qualifiedName: ['Qualified table name', '全限定表名'],
  bindings: ['Metadata of the tables', '元数据映射'],
  addBinding: ['Add a table', '添加元数据映射'],
  bindAll: [
    (count: number) => `Add all metadata named as tables (${count})`,
    (count: number) => `快速添加以全限定表名命名的元数据（${count}）`,
  ],
  noBindings: [
    'Say which metadata describes each source table in the topics.',
    '请指定 Topic 中的每张源表对应哪个元数据。',
  ],
});

export const syncModes = dictionary({
  full: ['Full, every run', '全量（每次同步）'],
  full_once: ['Full, first run only', '全量（仅初次同步）'],
  where: ['Full, by a where condition', '全量（根据 where 条件同步）'],
  timestamp: ['Incremental, by timestamp', '增量（根据时间戳同步）'],
  incrementing: ['Incremental, by number', '增量（根据增量列同步）'],
  timestamp_incrementing: ['Incremental, by both', '增量（根据时间戳和增量列同步）'],
});

export const syncSettings = dictionary({
  where_condition: ['Where condition', 'where 条件'],
  timestamp_column: ['Timestamp column', '时间戳列'],
  incrementing_column: ['Incrementing column', '增量列'],
});

export const syncHelp = dictionary({
  full: ['Reads the whole table, and replaces all rows of the target.', '每次读取整张表，并替换目标表中的全部数据。'],
  full_once: ['Reads the whole table once. Later runs skip it.', '只完整同步一次，之后的运行会跳过此表。'],
  where: [
    'Reads the rows that match, and adds them or updates them by key. The condition may hold time macros.',
    '读取满足条件的行，追加或按主键更新。条件中可以使用时间宏。',
  ],
  timestamp: [
    'Reads rows whose date or timestamp is past that of the last run. Deletes are not seen.',
    '读取时间戳晚于上次同步位置的行，无法感知删除。',
  ],
  incrementing: [
    'Reads rows whose number, such as an id, is past that of the last run. For tables that only grow.',
    '读取增量列（如自增 ID）大于上次同步位置的行，适合只追加的表。',
  ],
  timestamp_incrementing: [
    'Goes by the timestamp, and by the number where timestamps are equal.',
    '以时间戳为准，时间戳相同时再比较增量列。',
  ],
});

export const helpText = dictionary({
  title: ['Help', '说明'],
  macros: ['Time macros', '时间宏'],
  macrosIntro: [
    'They see the run’s scheduled time, in the schedule’s time zone.',
    '按本次运行的调度时间和调度时区取值。',
  ],
  today: ['The run’s day', '调度当天'],
  yesterday: ['A day before', '前一天'],
  hourAgo: ['An hour before', '前一小时'],
  lastMonth: ['A month before', '上个月'],
  lastSuccess: ['The last run that finished', '上次成功运行的时间'],
  example: ['For example', '示例'],
});

/** What step 2 means for each kind of task that has no sync modes. */
export const kindHelp = dictionary({
  database_cdc: [
    'Choose tables from any schemas. Their inserts, updates and deletes reach the target in the order of the source’s log.',
    '可以选择多个 schema 下的多张表。插入、更新和删除会按源库日志的顺序同步到目标。',
  ],
  kafka_upsert: [
    'Each topic becomes one table. Its metadata says how to read a message: as JSON, or as CSV with a delimiter. Rows with the same key replace each other.',
    '每个 Topic 对应一个元数据，支持 JSON 和 CSV（需在元数据中填写分隔符）。主键相同的行会相互覆盖。',
  ],
  kafka_cdc: [
    'First choose the topics. Then bind metadata to each source table by its qualified name, as the template reads it from a message: inventory.products, say. Metadata with such a name is bound in one click.',
    '先选择要消费的 Topic，再为每张源表选择元数据并填写全限定表名（即按模板从消息中解析出的名称，如 inventory.products）。以全限定表名命名的元数据可以一键添加。',
  ],
  files: [
    'Each file or folder becomes one table, and a folder includes its subfolders. Its metadata says how to read a record: as JSON, or as CSV with a delimiter.',
    '每个文件或目录（含子目录）对应一个元数据，支持 JSON 和 CSV（需在元数据中填写分隔符）。',
  ],
  file_watch: [
    'Each file or folder becomes one table, read by its JSON or CSV metadata. New files in a folder are picked up. A file that changes after it was read is loaded again if the table has a key, and stops the task if it has none.',
    '每个文件或目录对应一个 JSON 或 CSV 元数据。目录中的新增文件会被捕获。已读文件再发生变化时，目标表有主键则重新加载该文件，没有主键则任务停止。',
  ],
});
