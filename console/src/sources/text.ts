import { dictionary } from '../i18n/language';

export const sourceText = dictionary({
  intro: [
    'The databases, brokers and folders that tasks read from and write to.',
    '任务读取和写入的数据库、消息队列与文件目录。',
  ],
  none: ['There is no data source yet.', '还没有数据源。'],
  add: ['Add a data source', '添加数据源'],
  settings: ['Connection', '连接配置'],
  address: ['Address', '地址'],
  usableFor: ['Usable for', '用途'],
  test: ['Test connection', '测试连接'],
  passed: ['The connection test passed', '测试连接成功'],
  failed: ['The connection test failed', '测试连接失败'],
  checkPassed: ['Passed', '通过'],
  checkFailed: ['Failed', '未通过'],
  remedy: ['How to fix it', '解决方法'],
  secretKept: ['It is stored encrypted. Leave it as it is to keep it.', '已加密保存，不修改则保持原值。'],
  addEntry: ['Add a setting', '添加配置项'],
  entryName: ['Setting', '配置项'],
  entryValue: ['Value', '值'],
});

export const kindNames = dictionary({
  oracle: ['Oracle', 'Oracle'],
  mysql: ['MySQL', 'MySQL'],
  postgres: ['PostgreSQL', 'PostgreSQL'],
  oushudb: ['OushuDB', 'OushuDB'],
  greenplum: ['Greenplum', 'Greenplum'],
  sqlite: ['SQLite', 'SQLite'],
  kafka: ['Kafka', 'Kafka'],
  hdfs: ['HDFS', 'HDFS'],
  local: ['Local files', '本地文件'],
  hbase: ['HBase', 'HBase'],
});

export const usageNames = dictionary({
  batch: ['Batch', '批量'],
  cdc: ['CDC', '实时 CDC'],
  topics: ['Topics', 'Topic'],
  files: ['Files', '文件'],
  target: ['Target', '数据目标'],
});

export const checkNames = dictionary({
  options: ['Settings', '配置'],
  connect: ['Connection and login', '连接与登录'],
  objects: ['Objects to read', '读取对象'],
  log: ['Change log', '变更日志'],
  write: ['Right to write', '写入权限'],
});

/** By field name. A field that is not listed is labelled with its name. */
export const fieldLabels = dictionary({
  url: ['JDBC URL', 'JDBC URL'],
  user: ['User name', '用户名'],
  password: ['Password', '密码'],
  properties: ['Connection parameters', '连接参数'],
  'bootstrap.servers': ['Brokers', 'Broker 地址'],
  security_protocol: ['Security protocol', '安全协议'],
  sasl_mechanism: ['SASL mechanism', 'SASL 机制'],
  ca_file: ['CA certificate file', 'CA 证书文件'],
  'kafka.config': ['Kafka client settings', 'Kafka 客户端配置'],
  'fs.defaultFS': ['NameNode address', 'NameNode 地址'],
  hdfs_site_path: ['Path of hdfs-site.xml', 'hdfs-site.xml 路径'],
  remote_user: ['HDFS user', 'HDFS 用户'],
  hadoop_config: ['Hadoop settings', 'Hadoop 配置'],
  working_directory: ['Working directory', '工作目录'],
  zookeeper_quorum: ['ZooKeeper quorum', 'ZooKeeper 地址'],
  hbase_extra_config: ['HBase client settings', 'HBase 客户端配置'],
});

const hostList: [string, string] = [
  'One or more host:port, with commas between.',
  '一个或多个 host:port，以逗号分隔。',
];

/** By field name. A field that is not listed shows the server's description. */
export const fieldHints = dictionary({
  url: ['Where the database is, as the Karez server reaches it.', '从 Karez 服务所在机器访问该数据库的地址。'],
  user: ['The login that tasks use.', '任务使用的登录账号。'],
  password: ['It is stored encrypted, and never shown again.', '加密保存，之后不再显示。'],
  properties: ['Further parameters, as they would be written in the URL.', '其他连接参数，名称与 URL 中的写法相同。'],
  'bootstrap.servers': hostList,
  security_protocol: ['Whether the brokers ask for TLS, a SASL login, or both.', 'Broker 是否要求 TLS 或 SASL 认证。'],
  sasl_mechanism: ['Only for a SASL login.', '仅在使用 SASL 认证时需要。'],
  ca_file: [
    'A PEM file on the Karez server, to check the brokers with.',
    'Karez 服务所在机器上的 PEM 文件，用于校验 Broker 证书。',
  ],
  'kafka.config': ['Further settings, by their Kafka names.', '其他配置，使用 Kafka 的配置项名称。'],
  'fs.defaultFS': ['A NameNode, or the name of a nameservice.', 'NameNode 的地址，或 nameservice 名称。'],
  hdfs_site_path: [
    'A file on the Karez server, for a nameservice.',
    'Karez 服务所在机器上的文件，用于解析 nameservice。',
  ],
  remote_user: ['The user that reads the files.', '读取文件时使用的用户。'],
  hadoop_config: ['Further settings, by their Hadoop names.', '其他配置，使用 Hadoop 的配置项名称。'],
  working_directory: [
    'Tasks can read only the files below this folder.',
    '数据集成时可选文件的根目录，任务无法读取此目录之外的文件。',
  ],
  zookeeper_quorum: hostList,
  hbase_extra_config: ['Further settings, by their HBase names.', '其他配置，使用 HBase 的配置项名称。'],
});
