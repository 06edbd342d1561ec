import type { CdcFormat, Options, Schedule, TaskKind, Template, Usage, Webhook } from '../../api/types';

export type WizardKind = Exclude<TaskKind, 'other'>;

/** The kinds of task, with what each needs of its data source. */
export const KINDS: Record<WizardKind, { usage: Usage; streaming: boolean }> = {
  database_batch: { usage: 'batch', streaming: false },
  database_cdc: { usage: 'cdc', streaming: true },
  kafka_upsert: { usage: 'topics', streaming: true },
  kafka_cdc: { usage: 'topics', streaming: true },
  files: { usage: 'files', streaming: false },
  file_watch: { usage: 'files', streaming: true },
};

export const SYNC_MODES = [
  'full',
  'full_once',
  'where',
  'timestamp',
  'incrementing',
  'timestamp_incrementing',
] as const;
export type SyncMode = (typeof SYNC_MODES)[number];
export type SyncSetting = 'where_condition' | 'timestamp_column' | 'incrementing_column';
export type Sync = { extract_mode?: SyncMode } & Partial<Record<SyncSetting, string>>;

const SYNC_SETTINGS: Partial<Record<SyncMode, SyncSetting[]>> = {
  where: ['where_condition'],
  timestamp: ['timestamp_column'],
  incrementing: ['incrementing_column'],
  timestamp_incrementing: ['timestamp_column', 'incrementing_column'],
};
export const settingsOf = (mode: SyncMode | undefined) => (mode && SYNC_SETTINGS[mode]) ?? [];

export const LETTER_CASES = ['ORIGINAL', 'LOWERCASE', 'UPPERCASE'] as const;
export interface NameRule {
  letterCase: (typeof LETTER_CASES)[number];
  prefix: string;
  suffix: string;
  find: string;
  replacement: string;
}

/** What holds for each table that has no choice of its own. */
export interface Rules {
  /** Empty keeps the source's schema. */
  schema: string;
  existing: boolean;
  tables: NameRule;
  columns: NameRule;
}

export interface ColumnChoice {
  source: string;
  target?: string;
  type?: string;
  skip?: boolean;
}

/** Where one table departs from the rules. */
export interface Mapping {
  target?: string;
  existing?: boolean;
  /** In the source's column names, so that it outlives a rename. Empty is the choice to append. */
  key?: string[];
  columns?: ColumnChoice[];
  kept?: Options;
}

/** A table, a topic, a file or a folder that the task reads. */
export interface SourceObject {
  /** The source table's name in the job. */
  name: string;
  /** The topic or the path. */
  location?: string;
  metadata?: string;
  sync?: Sync;
  mapping?: Mapping;
  kept?: Options;
  keptSchema?: Options;
}

/** Among a row key's columns, stands for the key of each source table. */
export const SOURCE_KEY = '${primary_key}';
/** Among the families, stands for each column that is not listed. */
export const OTHER_COLUMNS = 'all_columns';
export const TABLE_NAME = '${table_name}';

export interface HbaseLayout {
  table: string;
  rowKey: string[];
  /** Unset, and not empty, keeps the check for keys that collide. */
  delimiter?: string;
  families: Record<string, string>;
}

export interface Endpoint {
  connection: number;
  plugin: string;
}

/** All that the wizard holds. Members named `kept` carry a saved task's options that it has no field for. */
export interface Draft {
  step: number;
  name: string;
  kind?: WizardKind;
  source?: Endpoint & { tested?: boolean };
  target?: Endpoint & { tested?: boolean };
  schedule?: Schedule;
  cluster?: number;
  webhook?: Webhook;
  history: boolean;
  parallelism?: number;
  commitSeconds?: number;
  maxRejectedRows?: number;
  skipFirstRow: boolean;
  encoding: string;
  watchSeconds?: number;
  cdcFormat: CdcFormat | 'custom_json';
  /** Only with `custom_json`. */
  cdcTemplate?: Template;
  /** Only for Kafka CDC, whose tables may come from any of them. */
  topics: string[];
  objects: SourceObject[];
  rules: Rules;
  hbase: HbaseLayout;
  kept: { env?: Options; source?: Options; sink?: Options };
}

export const NO_RULE: NameRule = { letterCase: 'ORIGINAL', prefix: '', suffix: '', find: '', replacement: '' };

export const EMPTY_DRAFT: Draft = {
  step: 0,
  name: '',
  history: true,
  skipFirstRow: false,
  encoding: 'UTF-8',
  cdcFormat: 'canal_json',
  topics: [],
  objects: [],
  rules: { schema: '', existing: false, tables: NO_RULE, columns: NO_RULE },
  hbase: { table: TABLE_NAME, rowKey: [SOURCE_KEY], families: { [OTHER_COLUMNS]: 'cf' } },
  kept: {},
};

export const readsDatabase = ({ kind }: Draft) => kind === 'database_batch' || kind === 'database_cdc';
export const readsFiles = ({ kind }: Draft) => kind === 'files' || kind === 'file_watch';
export const followsChanges = ({ kind }: Draft) => kind === 'database_cdc' || kind === 'kafka_cdc';
export const isStreaming = ({ kind }: Draft) => kind !== undefined && KINDS[kind].streaming;
export const writesHbase = ({ target }: Draft) => target?.plugin.toLowerCase() === 'hbase';

/** Objects outlive a change of mode where they mean the same in both. A new mode may need more of the source. */
export function withSource(draft: Draft, source: Endpoint, kind: WizardKind): Draft {
  const sameConnection = source.connection === draft.source?.connection;
  const sameUsage = draft.kind !== undefined && KINDS[draft.kind].usage === KINDS[kind].usage;
  const keepsObjects = sameConnection && KINDS[kind].usage !== 'topics';
  return {
    ...draft,
    kind,
    source: { ...source, tested: sameConnection && sameUsage && draft.source?.tested },
    topics: [],
    objects: keepsObjects ? draft.objects.map((object) => ({ ...object, sync: object.sync ?? firstSync(kind) })) : [],
    kept: { ...draft.kept, source: source.plugin === draft.source?.plugin ? draft.kept.source : undefined },
  };
}

export function withTarget(draft: Draft, target: Endpoint): Draft {
  const sink = target.plugin === draft.target?.plugin ? draft.kept.sink : undefined;
  return { ...draft, target, kept: { ...draft.kept, sink } };
}

/** The sync mode that a newly chosen table starts with. */
export const firstSync = (kind: WizardKind | undefined): Sync | undefined =>
  kind === 'database_batch' ? { extract_mode: 'full' } : undefined;
