import { dictionary } from '../../i18n/language';

export const sourceStepText = dictionary({
  taskName: ['Task name', '任务名称'],
  mode: ['Mode', '任务模式'],
  advanced: ['Advanced settings', '高级配置'],
  history: ['Copy the history first', '同步历史'],
  historyOfTables: [
    'Copies the rows that are there now, then follows changes. Otherwise only changes from now on.',
    '先同步表中已有的数据，再持续同步变更；不勾选则只同步此后的变更。',
  ],
  historyOfTopics: [
    'Starts at the earliest message. Otherwise only messages from now on.',
    '从最早的消息开始消费；不勾选则只消费此后的消息。',
  ],
  parallelism: ['Parallelism', '并行度'],
  parallelismHint: ['How many lanes read and write at once.', '并发读取和写入的数量。'],
  cores: ['The number of cores', '默认为 CPU 核数'],
  commitSeconds: ['Update frequency (seconds)', '更新频率（秒）'],
  commitHint: [
    'Time between commits to the target. Longer gives more throughput and more lag.',
    '向目标提交的间隔。调大可提高吞吐量，延迟也随之增加。',
  ],
  skipFirstRow: ['Skip the first row', '忽略首行数据'],
  skipHint: ['In each file, for a header.', '读取每个文件时都跳过首行。'],
  encoding: ['Encoding', '编码格式'],
  watchSeconds: ['Watch interval (seconds)', '目录监听间隔（秒）'],
  watchHint: ['How often folders are searched for new files.', '每隔多久扫描一次目录中的新增文件。'],
  automatic: ['Default', '默认'],
  maxRejected: ['Limit of rejected rows', '脏数据上限（行）'],
  maxRejectedHint: [
    'Bad rows are set aside with their reasons. One more than this stops the run.',
    '脏数据会连同原因一起记录，超过上限则任务停止。',
  ],
  runOn: ['Run on', '运行位置'],
  thisServer: ['This server', '本机'],
  webhook: ['Webhook URL', 'Webhook 地址'],
  webhookHint: ['Is called when a run fails.', '运行失败时调用。'],
  maxLag: ['Lag alert (seconds)', '延迟告警阈值（秒）'],
  maxLagHint: ['The webhook is also called when the lag passes this.', '延迟超过该值时也会调用 Webhook。'],
});

export const modeNames = dictionary({
  database_batch: ['Batch', '批量模式'],
  database_cdc: ['Real time (CDC)', '实时模式'],
  kafka_upsert: ['Upsert', 'upsert 模式'],
  kafka_cdc: ['CDC', 'CDC 模式'],
  files: ['Load files', '定量文件同步'],
  file_watch: ['Watch folders', '目录监听同步'],
});

export const modeHints = dictionary({
  database_batch: ['Reads tables by query, once or on a schedule.', '通过 JDBC 抽取，可单次运行或定时调度。'],
  database_cdc: ['Follows the database’s change log.', '通过 CDC 持续同步源库的变更。'],
  kafka_upsert: ['Each CSV or JSON message is a row.', '每条 CSV 或 JSON 消息是一行数据。'],
  kafka_cdc: ['Messages are inserts, updates and deletes.', '消息是源表的插入、更新和删除。'],
  files: ['Reads the chosen files and folders, and ends.', '抽取选中的文件和目录后结束。'],
  file_watch: ['Also reads each new file as it appears.', '抽取现有文件，并持续捕获新增文件。'],
});

export const scheduleText = dictionary({
  title: ['Schedule', '定时配置'],
  manual: ['Run by hand', '手动运行'],
  interval: ['Interval', '时间间隔'],
  cron: ['Cron expression', 'cron 表达式'],
  cronHint: ['Five fields, or Quartz’s six or seven.', '支持 5 位，或 Quartz 的 6、7 位写法。'],
  every: ['Every', '每隔'],
  unit: ['Unit', '单位'],
  seconds: ['seconds', '秒'],
  minutes: ['minutes', '分钟'],
  hours: ['hours', '小时'],
  days: ['days', '天'],
  timeZone: ['Time zone', '时区'],
  missed: ['Missed runs', '错过的调度'],
  missedHint: [
    'Times that pass while the server is down or a run is going. Runs never overlap.',
    '指服务停止或上次运行未结束期间到期的调度。多次运行不会重叠。',
  ],
  nextTimes: ['The next five times', '接下来五次运行时间'],
});

export const missedRules = dictionary({
  latest: ['Run the latest one', '只补最近一次'],
  all: ['Run each of them', '全部补跑'],
  skip: ['Skip them', '全部跳过'],
});

export const templateText = dictionary({
  title: ['CDC template', 'CDC 模板'],
  hint: ['Changing a preset makes it a custom template.', '修改任一项后即成为自定义模板。'],
  op_path: ['Path of the operation', '操作类型路径'],
  table_paths: ['Paths of the table’s name', '源表信息格式'],
  tablePathsHint: [
    'In order, such as /database and /table.',
    '按顺序填写全限定表名各部分的路径，如 /database、/table。',
  ],
  operations: ['Values of the operation', '操作类型格式'],
  ignore: ['Ignored', '忽略'],
  after_path: ['Path of the After image', 'After 数据路径'],
  before_path: ['Path of the Before image', 'Before 数据路径'],
  more: ['More settings of the template', '更多模板配置'],
  columns_path: ['Path of the list of columns', '列信息（columns）路径'],
  payload_path: ['Path of the payload', 'payload 路径'],
  schema_path: ['Path of the schema', 'schema 路径'],
  unavailable_value: ['Value of a column that was left out', '未提供的列的占位值'],
  delete_image: ['Image that holds a deleted row', '删除操作的数据位置'],
  ignore_paths: ['Paths that mark a message to ignore', '标记忽略消息的路径'],
  binary: ['Encoding of bytes', '二进制编码'],
  epoch_millis: ['Numbers in time columns are milliseconds', '时间列中的数字为毫秒时间戳'],
});
