import { counted, dictionary } from '../i18n/language';

export const wizardText = dictionary({
  newTask: ['New task', '新建任务'],
  editTask: [(name: string) => `Edit ${name}`, (name: string) => `编辑 ${name}`],
  sourceStep: ['Source', '选择数据源'],
  objectsStep: ['Objects', '选择处理对象'],
  targetStep: ['Target', '选择数据目标'],
  mappingStep: ['Mapping', '配置列映射'],
  back: ['Back', '上一步'],
  next: ['Next', '下一步'],
  saveAndStart: ['Save and start', '保存并启动'],
  testFirst: ['Pass the connection test to go on.', '测试连接成功后才能进入下一步。'],
  testedBefore: ['The connection test has passed.', '已通过连接测试。'],
  restored: ['Your unsaved draft is back as you left it.', '已恢复上次未保存的草稿。'],
  discard: ['Discard the draft', '丢弃草稿'],
  confirmDiscard: ['Discard what you have entered?', '确定丢弃已填写的内容？'],
  source: ['Data source', '数据源'],
  target: ['Data target', '数据目标'],
  addTarget: ['Add a target', '添加数据目标'],
  targetHint: [
    'OushuDB, PostgreSQL, Greenplum, SQLite or HBase. Nothing is created there until the task runs.',
    '支持 OushuDB、PostgreSQL、Greenplum、SQLite 和 HBase。任务运行之前不会在目标中创建任何对象。',
  ],
  confirmReset: ['Start the choice of objects again?', '要重新选择处理对象吗？'],
  resetDetail: [
    'The objects that you chose, and their mappings, do not carry over to this source or mode.',
    '更换数据源或模式后，已选的处理对象及其列映射将被清空。',
  ],
  andMore: [(count: number) => `and ${count.toLocaleString('en')} more`, (count: number) => `及另外 ${count} 个`],
  editJson: ['Edit as JSON', '以 JSON 编辑'],
  editInWizard: ['Edit in the wizard', '在向导中编辑'],
  json: ['Task as JSON', '任务 JSON'],
  beyondWizard: [
    'This task has settings that the wizard cannot show, so it is edited as JSON.',
    '此任务包含向导无法展示的配置，因此以 JSON 形式编辑。',
  ],
  connectionIds: ['Data sources by id', '数据源 ID'],
  tables: [(count: number) => counted(count, 'table'), (count: number) => `${count} 张表`],
});

export const reasons = dictionary({
  required: ['This is required', '此项必填'],
  template: [
    'Give the path of the operation, and at least one path of the table’s name',
    '请填写操作类型路径和源表信息格式',
  ],
  noObjects: ['Choose at least one object to read', '请至少选择一个处理对象'],
  noTopics: ['Choose at least one topic', '请至少选择一个 Topic'],
  syncSetting: ['The sync mode needs a condition or a column', '同步方式还缺少 where 条件或列'],
  noMetadata: ['Metadata is missing', '尚未选择元数据'],
  unnamed: ['The table’s name is missing', '尚未填写表名'],
  sameName: ['The same table name is used twice', '表名重复'],
  keyOrAppend: ['A new table needs a key, or your choice to append rows', '自动建表需要配置主键，或明确选择追加写入'],
  key: ['CDC needs a key to find the rows that changed', 'CDC 任务必须配置主键'],
  sameTarget: [
    'These would go to the same table. Rename them, or type the shared name to merge them',
    '这些源表会写入同一张目标表。请改名；如需合并，请手动填写目标表名',
  ],
  rowKey: ['The metadata has no key, so choose the row key’s columns', '元数据没有主键，请指定 RowKey 的列'],
});
