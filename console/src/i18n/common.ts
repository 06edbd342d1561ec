import { dictionary } from './language';

export const commonText = dictionary({
  name: ['Name', '名称'],
  type: ['Type', '类型'],
  state: ['State', '状态'],
  actions: ['Actions', '操作'],
  table: ['Table', '表'],
  column: ['Column', '列'],
  key: ['Key', '主键'],
  rows: ['Rows', '行数'],
  time: ['Time', '时间'],
  save: ['Save', '保存'],
  saved: ['Saved', '已保存'],
  cancel: ['Cancel', '取消'],
  edit: ['Edit', '编辑'],
  delete: ['Delete', '删除'],
  remove: ['Remove', '移除'],
  search: ['Search', '搜索'],
  refresh: ['Refresh', '刷新'],
  retry: ['Try again', '重试'],
  nothing: ['Nothing to show', '暂无数据'],
  required: ['This is required', '此项必填'],
  notFound: ['There is no such page', '页面不存在'],
  toTasks: ['Go to the tasks', '返回任务列表'],
  tasks: ['Tasks', '任务'],
  sources: ['Data sources', '数据源'],
  clusters: ['Flink clusters', 'Flink 集群'],
  users: ['Users', '用户'],
  metadata: ['Metadata', '元数据'],
  select: [(name: string) => `Select ${name}`, (name: string) => `选择 ${name}`],
  /** Names a control in a row of a list. */
  of: [(what: string, row: string) => `${what}: ${row}`, (what: string, row: string) => `${what}：${row}`],
  confirmDelete: [(name: string) => `Delete “${name}”?`, (name: string) => `确定删除“${name}”？`],
});

/** By `Problem.code`. */
export const headlines = dictionary({
  job: ['The task’s settings are not valid', '任务配置有误'],
  source: ['The source could not be read', '无法读取数据源'],
  source_changed: ['The source changed while it was read', '读取期间源数据发生了变化'],
  bad_row: ['A row could not be loaded', '有数据行无法写入'],
  connection: ['The connection failed', '连接失败'],
  busy: ['The database is busy', '数据库正忙'],
  denied: ['Access was refused', '访问被拒绝'],
  target: ['The target cannot take the data', '无法写入数据目标'],
  state: ['The saved progress does not fit this task', '已保存的进度与任务不符'],
  fenced: ['A newer run has taken over', '已有更新的运行接管此任务'],
  assertion: ['A check on the data failed', '数据断言未通过'],
  worker: ['A worker failed', '工作进程出错'],
  internal: ['Karez met an unexpected error', 'Karez 发生内部错误'],
  invalid: ['The input is not valid', '输入有误'],
  unauthorized: ['You are not logged in', '未能登录'],
  forbidden: ['You may not do this', '没有权限执行此操作'],
  not_found: ['It does not exist', '对象不存在'],
  conflict: ['That is not possible right now', '当前状态下无法执行'],
  throttled: ['Too many attempts', '尝试次数过多'],
  offline: ['The Karez server does not answer', '无法连接 Karez 服务'],
});

export const taskKinds = dictionary({
  database_cdc: ['Database CDC', '数据库 CDC'],
  database_batch: ['Database batch', '数据库 JDBC'],
  kafka_cdc: ['Kafka CDC', 'Kafka CDC'],
  kafka_upsert: ['Kafka upsert', 'Kafka upsert'],
  files: ['Files', '定量文件同步'],
  file_watch: ['Watched folders', '目录监听同步'],
  other: ['Custom job', '自定义作业'],
});

export const cdcFormats = dictionary({
  canal_json: ['Canal', 'Canal'],
  ogg_json: ['Ogg', 'Ogg'],
  tencent_json: ['Tencent data subscription', '腾讯数据订阅'],
  debezium_json: ['Debezium', 'Debezium'],
  maxwell_json: ['Maxwell', 'Maxwell'],
  custom_json: ['Custom', '自定义'],
});
