// The servers that `cargo xtask services` starts, each reached through a client that is not Karez.

import { Kafka, logLevel, Partitioners } from 'kafkajs';
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';

export const BROKER = '127.0.0.1:15592';
export const ZOOKEEPER = '127.0.0.1:15518';
export const FLINK = 'http://127.0.0.1:15581';
export const ORACLE = { url: 'jdbc:oracle:thin:@//127.0.0.1:15521/FREEPDB1', user: 'SCOTT', password: 'tiger' };

const ORACLE_CLIENT = `
import seerdb, sys
cursor = seerdb.connect(host="127.0.0.1", port=15521, user="SCOTT", password="tiger", service_name="FREEPDB1").cursor()
for statement in sys.argv[1:] + ["COMMIT"]:
    cursor.execute(statement)
`;

const SQLITE_CLIENT = `
import sqlite3, sys
with sqlite3.connect(sys.argv[1]) as database:
    for statement in sys.argv[2:]:
        for row in database.execute(statement):
            print(*row, sep="|")
`;

export function setting(name: 'KAREZ_TEST_BINARY' | 'KAREZ_TEST_XTASK'): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set. "cargo xtask test" sets it, and starts the servers.`);
  return value;
}

async function run(program: string, words: string[], input = '', hadoopUser?: string): Promise<string[]> {
  const running = promisify(execFile)(program, words, { env: { ...process.env, HADOOP_USER_NAME: hadoopUser } });
  // A program that has ended without reading is judged by its exit code.
  running.child.stdin?.on('error', () => undefined).end(input);
  return (await running).stdout.split('\n').filter(Boolean);
}

const xtask = (words: string[], input?: string) => run(setting('KAREZ_TEST_XTASK'), words, input, 'karez');
const serversFolder = async () => (await xtask(['home'])).join('');
const uniqueName = () => `web_${randomBytes(5).toString('hex')}`;

export const sqliteRows = (file: string, ...statements: string[]) =>
  run('python3', ['-c', SQLITE_CLIENT, file, ...statements]);

/** Each row as its values with `|` between them. */
async function postgresRows(database: string, text: string): Promise<string[]> {
  const types = { getTypeParser: () => String };
  const client = new pg.Client({ host: '127.0.0.1', port: 15502, user: 'postgres', database, types });
  await client.connect();
  try {
    const results = [await client.query({ text, rowMode: 'array' })].flat();
    return results.flatMap(({ rows }) => rows.map((row) => row.map((value) => value ?? 'NULL').join('|')));
  } finally {
    await client.end();
  }
}

export interface Database {
  name: string;
  url: string;
  sql: (text: string) => Promise<string[]>;
}

/** Makes things that no other test uses, and removes them afterwards. */
export class Scratch {
  private readonly removals: (() => Promise<unknown>)[] = [];

  async remove() {
    for (const removal of this.removals.toReversed()) await removal();
  }

  async folder(files: Record<string, string> = {}): Promise<string> {
    const folder = await mkdtemp(join(tmpdir(), 'karez-console-'));
    this.removals.push(() => rm(folder, { recursive: true }));
    for (const [name, content] of Object.entries(files)) {
      await mkdir(dirname(join(folder, name)), { recursive: true });
      await writeFile(join(folder, name), content);
    }
    return folder;
  }

  async postgres(setup = ''): Promise<Database> {
    const name = uniqueName();
    await postgresRows('postgres', `CREATE DATABASE ${name}`);
    this.removals.push(() => postgresRows('postgres', `DROP DATABASE ${name} WITH (FORCE)`));
    await postgresRows(name, setup);
    return { name, url: `jdbc:postgresql://127.0.0.1:15502/${name}`, sql: (text) => postgresRows(name, text) };
  }

  async mysql(setup: string): Promise<Database> {
    const name = uniqueName();
    const shell = (text: string) => xtask(['mysql-shell', 'current'], text);
    const sql = (text: string) => shell(`USE ${name}; ${text}`);
    await shell(`CREATE DATABASE ${name} CHARSET utf8mb4`);
    this.removals.push(() => shell(`DROP DATABASE ${name}`));
    await sql(setup);
    return { name, url: `jdbc:mysql://127.0.0.1:15503/${name}`, sql };
  }

  /** All tests share one schema there, so `#` in a statement stands for a unique prefix. */
  async oracle(tables: Record<string, string>) {
    const prefix = `${uniqueName().toUpperCase()}_`;
    const python = join(await serversFolder(), 'python-seerdb/bin/python');
    const sql = (...statements: string[]) =>
      run(python, ['-c', ORACLE_CLIENT, ...statements.map((statement) => statement.replaceAll('#', prefix))]);
    await sql(...Object.entries(tables).map(([name, columns]) => `CREATE TABLE #${name} (${columns})`));
    this.removals.push(() => sql(...Object.keys(tables).map((name) => `DROP TABLE #${name}`)));
    return { prefix, sql };
  }

  async topic() {
    const name = uniqueName();
    const kafka = new Kafka({
      brokers: [BROKER],
      logLevel: logLevel.NOTHING,
      connectionTimeout: 30_000,
      retry: { retries: 10 },
    });
    const admin = kafka.admin();
    const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner });
    await Promise.all([admin.connect(), producer.connect()]);
    this.removals.push(() => Promise.all([admin.disconnect(), producer.disconnect()]));
    await admin.createTopics({ topics: [{ topic: name, numPartitions: 1 }], waitForLeaders: false, timeout: 60_000 });
    this.removals.push(() => admin.deleteTopics({ topics: [name], timeout: 60_000 }));
    const send = (...values: (string | object)[]) =>
      producer.send({
        topic: name,
        messages: values.map((value) => ({ value: typeof value === 'string' ? value : JSON.stringify(value) })),
      });
    return { name, send };
  }

  async hdfs(files: Record<string, string>) {
    const home = await serversFolder();
    const [path, conf] = [`/${uniqueName()}`, join(home, 'data-hdfs-test/conf')];
    const classPath = [conf, join(home, 'hbase-jars/*')].join(delimiter);
    const java = ['-XX:TieredStopAtLevel=1', '-Dkarez.node=1', '-cp', classPath, 'org.apache.hadoop.fs.FsShell'];
    const shell = (words: string[], input?: string) => run(join(home, 'java/bin/java'), [...java, ...words], input);
    await shell(['-put', await this.folder(files), `hdfs://karez${path}`]);
    this.removals.push(() => shell(['-rm', '-r', '-skipTrash', `hdfs://karez${path}`]));
    const put = (name: string, content: string) => shell(['-put', '-', `hdfs://karez${path}/${name}`], content);
    return { path, site: join(conf, 'hdfs-site.xml'), put };
  }

  /** Only a name: the task creates the table. */
  hbaseTable() {
    const name = uniqueName();
    const judge = (command: string) => xtask(['hbase-judge'], `${command}\t${name}\n`);
    this.removals.push(() => judge('drop'));
    /** Each as `row family:column value`. */
    async function cells() {
      const lines = await judge('cells');
      if (lines.pop() !== 'OK') throw new Error(lines.join('\n'));
      return lines.map((line) => line.split('\t').toSpliced(2, 1).join(' '));
    }
    return { name, cells };
  }
}
