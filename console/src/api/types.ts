// The shapes of the REST API. Times are RFC 3339 text.

export type Options = Record<string, unknown>;
/** `field` is a JSON Pointer into the request's body. */
export type Problem = { code: string; message: string; hint: string | null; field: string | null };

export type User = { id: number; name: string; role: 'admin' | 'viewer' };
export type Session = {
  setup_needed: boolean;
  user: User | null;
  csrf: string | null;
  demo: boolean;
  time_zone: string;
  version: string;
};
export type Token = { id: number; name: string; created_at: string; secret: string | null };

export type Kind =
  'oracle' | 'mysql' | 'postgres' | 'oushudb' | 'greenplum' | 'sqlite' | 'kafka' | 'hdfs' | 'local' | 'hbase';
export type Usage = 'batch' | 'cdc' | 'topics' | 'files' | 'target';
export type KindField = {
  name: string;
  type: 'string' | 'secret' | 'integer' | 'boolean' | 'choice' | 'map';
  choices: string[];
  required: boolean;
  description: string;
  example: string | null;
};
export type KindInfo = { kind: Kind; plugins: Partial<Record<Usage, string>>; fields: KindField[] };
export type ConnectionDraft = { name: string; kind: Kind; options: Options };
export type Connection = ConnectionDraft & { id: number };
export type Check = {
  name: 'options' | 'connect' | 'objects' | 'log' | 'write';
  ok: boolean;
  message: string;
  remedy: string | null;
};
export type ConnectionTest = { ok: boolean; checks: Check[] };
export type TableEntry = { name: string; schema: string; table: string; rows: number | null };
export type Column = { name: string; type: string; nullable: boolean };
export type TableColumns = { name: string; columns: Column[]; key: string[] };
export type Topic = { name: string; partitions: number };
export type FileEntry = { name: string; path: string; folder: boolean; size: number };
export type SampleRequest = { topic?: string; path?: string; encoding?: string };

export type EncodedAs =
  'epoch_days' | 'epoch_seconds' | 'epoch_millis' | 'epoch_micros' | 'epoch_nanos' | 'base64_decimal';
export type MetadataColumn = { name: string; type: string; path?: string | null; encoded_as?: EncodedAs | null };
export type MetadataDraft = {
  name: string;
  format: 'csv' | 'json';
  delimiter?: string | null;
  columns: MetadataColumn[];
  key: string[];
};
export type Metadata = MetadataDraft & { id: number };
export type Template = {
  op_path: string;
  op_values: { insert: string[]; update: string[]; delete: string[]; truncate: string[]; ignore: string[] };
  table_paths: string[];
  after_path?: string | null;
  before_path?: string | null;
  columns_path?: string | null;
  delete_image?: 'before' | 'after' | null;
  payload_path?: string | null;
  schema_path?: string | null;
  ignore_paths?: string[];
  unavailable_value?: string | null;
  binary?: 'base64' | 'latin1' | 'hex' | null;
  epoch_millis?: boolean | null;
};
export type CdcFormat = 'canal_json' | 'ogg_json' | 'tencent_json' | 'debezium_json' | 'maxwell_json';
export type CdcPreset = { format: CdcFormat; template: Template };
export type Sample = { records: string[]; header: boolean; cdc?: Template };
export type Inference = { columns: MetadataColumn[]; table: string | null };
export type MetadataPreview = {
  rows: { op: 'INSERT' | 'UPDATE_BEFORE' | 'UPDATE_AFTER' | 'DELETE'; values: (string | null)[] }[];
  faults: { record: string; reason: string }[];
};

export type Block = { plugin: string; connection?: number | null; options: Options };
export type Job = { env: Options; sources: Block[]; transforms: Block[]; sinks: Block[] };
export type Schedule = {
  interval_seconds?: number | null;
  cron?: string | null;
  time_zone: string;
  missed: 'latest' | 'all' | 'skip';
};
export type Webhook = { url: string; max_lag_seconds?: number | null };
export type TaskDraft = {
  name: string;
  job: Job;
  schedule?: Schedule | null;
  cluster?: number | null;
  webhook?: Webhook | null;
};
export type Task = TaskDraft & { id: number };
export type TaskKind =
  'database_cdc' | 'database_batch' | 'kafka_cdc' | 'kafka_upsert' | 'files' | 'file_watch' | 'other';
export type TaskState = 'idle' | 'queued' | 'running' | 'retrying' | 'stopping' | 'stopped' | 'done' | 'failed';
export type TaskSummary = {
  id: number;
  name: string;
  kind: TaskKind;
  streaming: boolean;
  source: string;
  target: string;
  state: TaskState;
  paused: boolean;
  scheduled: boolean;
  next_run: string | null;
  last_run: string | null;
  rows: number;
  rejected: number;
  rows_per_second: number;
  lag_seconds: number | null;
  error: Problem | null;
};
export type TablePlan = {
  table: string;
  sources: string[];
  action: string;
  exists: boolean;
  columns: (Column & { source: string })[];
  key: string[];
  statements: string[];
  notices: string[];
  rows: (string | null)[][];
};
export type TableProgress = {
  table: string;
  state: 'waiting' | 'loading' | 'finishing' | 'following' | 'done' | 'skipped' | 'stopped' | 'failed';
  rows: number;
  rejected: number;
  percent: number | null;
  error: Problem | null;
};
export type TaskStatus = {
  summary: TaskSummary;
  tables: TableProgress[];
  series: { at: string; rows_per_second: number; lag_seconds: number | null }[];
};
export type Difference = {
  kind: 'missing' | 'extra' | 'changed';
  key: string;
  columns: { name: string; source: string | null; target: string | null }[];
};
export type Comparison = {
  table: string;
  equal: boolean;
  source_rows: number;
  target_rows: number;
  missing: number;
  extra: number;
  changed: number;
  notices: string[];
  error: Problem | null;
  differences: Difference[];
};
export type Run = {
  id: number;
  task: number;
  trigger: 'manual' | 'schedule' | 'backfill' | 'resume' | 'verify';
  scheduled_for: string | null;
  started_at: string | null;
  ended_at: string | null;
  state: 'queued' | 'running' | 'done' | 'stopped' | 'failed';
  rows: number;
  rejected: number;
  error: Problem | null;
  comparisons: Comparison[];
};
export type LogLine = { at: string; level: 'info' | 'warning' | 'error'; message: string };
export type RejectedRow = {
  table: string;
  location: string;
  column: string | null;
  reason: string;
  record: string;
  at: string;
};

export type ClusterDraft = { name: string; url: string };
export type Cluster = ClusterDraft & {
  id: number;
  reachable: boolean;
  version: string | null;
  slots: number;
  free_slots: number;
  error: string | null;
};
