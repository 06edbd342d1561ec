import { useLanguage } from './language';

/** The server speaks English. These are the things that it says every day. */
const CHINESE: [english: string, chinese: string][] = [
  ['the options are well formed', '格式正确'],
  ['(.+) answers', '已连接 $1'],
  ['(\\d+) tables? can be read', '可读取 $1 张表'],
  ['(\\d+) topics? can be read', '可读取 $1 个 Topic'],
  ['the working directory has (\\d+) entr(?:y|ies)', '工作目录下有 $1 个文件或目录'],
  [
    "the server's change log can be followed; each table is checked when it is chosen",
    '可以读取变更日志，各表将在选定后逐一检查',
  ],
  ['it can take new tables and the ledger', '可以建表并记录同步进度'],
  ['create the table', '自动建表'],
  ['replace the table', '替换整张表'],
  ['truncate the table and write it', '清空后写入'],
  ['reload the table', '重新载入整张表'],
  ['reload the table, in one transaction', '在一个事务中重新载入整张表'],
  ['upsert', '按主键更新或插入'],
  ['upsert, in one transaction', '在一个事务中按主键更新或插入'],
  ['append', '追加写入'],
  ['append, in one transaction', '在一个事务中追加写入'],
  ['write by row key', '按 RowKey 写入'],
  ['that name is taken', '该名称已被使用'],
  ['the name or the password is wrong', '用户名或密码错误'],
  ['it must start with (\\S+)', '必须以 $1 开头'],
];
const PATTERNS = CHINESE.map(([english, chinese]) => [new RegExp(`^${english}$`), chinese] as const);

/** Returns a function that puts a message of the server in the user's language, or else leaves it as it is. */
export function useServerText(): (message: string) => string {
  const language = useLanguage();
  return (message) => {
    const known = language === 'zh' && PATTERNS.find(([pattern]) => pattern.test(message));
    return known ? message.replace(known[0], known[1]) : message;
  };
}
