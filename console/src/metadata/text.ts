import { counted, dictionary } from '../i18n/language';

export const metadataText = dictionary({
  add: ['Add metadata', '添加元数据'],
  none: [
    'Metadata names the columns of CSV or JSON records. Each topic or file of a task needs one.',
    '元数据描述 CSV 或 JSON 数据的表结构。任务中的每个 topic 或文件都需要对应一个元数据。',
  ],
  nameHint: [
    'For CDC, use the qualified table name, such as inventory.products.',
    '用于 CDC 时建议使用全限定表名，如 inventory.products。',
  ],
  format: ['Format', '格式'],
  delimiter: ['Delimiter', '分隔符'],
  delimiterHint: ['Write \\t for a tab.', '制表符写作 \\t。'],
  columns: ['Columns', '列'],
  columnCount: [(count: number) => counted(count, 'column'), (count: number) => `${count} 列`],
  noColumns: ['Infer the columns from a sample, or add them one by one.', '可以从样例推断，也可以逐列添加。'],
  columnsNeeded: ['Add at least one column, and give each a name and a type', '至少需要一列，且每列都要填写列名和类型'],
  addColumn: ['Add a column', '添加列'],
  columnName: ['Column name', '列名'],
  path: ['JsonPath', 'JsonPath'],
  encodedAs: ['Encoded as', '取值编码'],
  pathHint: [
    'A path such as /user/id starts at the top of the record. In CDC messages it starts inside the Before and After images. Tencent’s messages need none.',
    '路径（如 /user/id）从整条数据的顶层写起；有 Before/After 的 CDC 数据只需写其下的子路径；腾讯数据订阅无需填写路径。',
  ],
  sample: ['Sample', '样例数据'],
  sampleHint: ['Paste a few records here, or take them from the data source.', '在此粘贴几条数据，或从数据源读取。'],
  topic: ['Topic to sample', '取样 Topic'],
  file: ['File to sample', '取样文件'],
  take: ['Take a sample', '读取样例'],
  emptySample: ['There are no records there yet.', '该位置暂无数据。'],
  header: ['The first row names the columns', '首行是列名'],
  envelope: ['Kind of message', '消息类型'],
  plainRecords: ['Plain records', '普通数据（非 CDC）'],
  taskTemplate: ['The task’s CDC template', '当前任务的 CDC 模板'],
  infer: ['Infer the columns', '从样例推断列'],
  preview: ['Parsed rows', '解析预览'],
  previewHint: [
    'With a sample and columns, the parsed rows appear here.',
    '填写样例和列之后，这里会实时显示解析结果。',
  ],
  operation: ['Operation', '操作类型'],
  faults: [
    (count: number) => `${counted(count, 'record')} cannot be parsed`,
    (count: number) => `${count} 条数据无法解析`,
  ],
});

export const encodings = dictionary({
  epoch_days: ['Days since 1970', '1970 年起的天数'],
  epoch_seconds: ['Epoch seconds', '秒级时间戳'],
  epoch_millis: ['Epoch milliseconds', '毫秒时间戳'],
  epoch_micros: ['Epoch microseconds', '微秒时间戳'],
  epoch_nanos: ['Epoch nanoseconds', '纳秒时间戳'],
  base64_decimal: ['Base64 decimal', 'Base64 小数'],
});
