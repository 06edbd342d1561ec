import type { Block, TaskDraft, Template } from '../../api/types';
import {
  EMPTY_DRAFT,
  isStreaming,
  LETTER_CASES,
  NO_RULE,
  settingsOf,
  SYNC_MODES,
  writesHbase,
  type ColumnChoice,
  type Draft,
  type Endpoint,
  type Mapping,
  type SourceObject,
  type Sync,
} from './draft';
import { hasPlaceholder, readTemplate, splitName } from './names';
import { BeyondWizard, expected, OptionReader } from './OptionReader';
import { EXISTING_TABLE, NEW_TABLE } from './toTask';

const CDC_FORMATS = ['canal_json', 'ogg_json', 'tencent_json', 'debezium_json', 'maxwell_json', 'custom_json'] as const;

/** The wizard's view of a saved task, if it has one. */
export function fromTask(task: TaskDraft): Draft | undefined {
  try {
    return read(task);
  } catch (error) {
    if (error instanceof BeyondWizard) return undefined;
    throw error;
  }
}

function read({ name, job, schedule, cluster, webhook }: TaskDraft): Draft {
  expected(job.sources.length === 1 && job.sinks.length === 1 && job.transforms.length === 0);
  const [source, sourceOptions] = open(job.sources[0]);
  const [target, sinkOptions] = open(job.sinks[0]);
  const env = new OptionReader(job.env);
  const commitMillis = env.number('checkpoint.interval');
  const mode = env.choice('job.mode', ['BATCH', 'STREAMING']);
  if (schedule) env.takeIf('time_zone', schedule.time_zone);
  const draft: Draft = {
    ...EMPTY_DRAFT,
    name,
    source,
    target,
    schedule: schedule ?? undefined,
    cluster: cluster ?? undefined,
    webhook: webhook ?? undefined,
    parallelism: env.number('parallelism') ?? env.number('execution.parallelism'),
    commitSeconds: commitMillis && commitMillis / 1000,
    maxRejectedRows: env.number('max_rejected_rows'),
    ...readSource(source.plugin.toLowerCase(), sourceOptions),
  };
  expected(mode === undefined || (mode === 'STREAMING') === isStreaming(draft));
  expected(!(schedule && isStreaming(draft)));
  expected(writesHbase(draft) || target.plugin.toLowerCase() === 'jdbc');
  draft.rules = { ...draft.rules, existing: sinkOptions.takeIf('schema_save_mode', EXISTING_TABLE) };
  const sink = writesHbase(draft) ? readHbase(sinkOptions) : readSql(sinkOptions, draft);
  return { ...draft, ...sink, kept: { env: env.rest(), source: sourceOptions.rest(), sink: sinkOptions.rest() } };
}

function open(block: Block | undefined): [Endpoint, OptionReader] {
  const { plugin, connection, options } = expected(block);
  return [{ plugin, connection: expected(connection) }, new OptionReader(options)];
}

function readSource(plugin: string, options: OptionReader): Partial<Draft> {
  if (plugin === 'jdbc') {
    options.refuse('table_path', 'query', 'use_regex');
    return { kind: 'database_batch', objects: expected(options.blocks('table_list')).map(readTable) };
  }
  if (plugin.endsWith('-cdc')) {
    options.refuse('table-pattern');
    const history = options.choice('startup.mode', ['initial', 'latest']) !== 'latest';
    return { kind: 'database_cdc', history, objects: expected(options.texts('table-names')).map((name) => ({ name })) };
  }
  if (plugin === 'kafka') {
    const history = expected(options.choice('start_mode', ['earliest', 'latest'])) === 'earliest';
    const topics = options
      .text('topic')
      ?.split(',')
      .map((topic) => topic.trim());
    if (!topics) return { kind: 'kafka_upsert', history, objects: readRecords(options, 'topic') };
    const cdcFormat = expected(options.choice('format', CDC_FORMATS));
    const cdcTemplate = cdcFormat === 'custom_json' ? readCdcTemplate(options.any('cdc')) : undefined;
    return { kind: 'kafka_cdc', history, topics, cdcFormat, cdcTemplate, objects: readRecords(options) };
  }
  expected(plugin === 'localfile' || plugin === 'hdfsfile');
  const skipped = options.number('skip_header_row_number') ?? 0;
  expected(skipped <= 1);
  return {
    kind: options.choice('discovery_mode', ['once', 'continuous']) === 'continuous' ? 'file_watch' : 'files',
    skipFirstRow: skipped === 1,
    encoding: options.text('encoding') ?? EMPTY_DRAFT.encoding,
    watchSeconds: options.number('scan_interval'),
    objects: readRecords(options, 'path'),
  };
}

function readCdcTemplate(value: unknown): Template {
  const template = new OptionReader(value);
  const values = new OptionReader(template.any('op_values'));
  const list = (operation: string) => values.texts(operation) ?? [];
  return {
    op_path: expected(template.text('op_path')),
    op_values: {
      insert: list('insert'),
      update: list('update'),
      delete: list('delete'),
      truncate: list('truncate'),
      ignore: list('ignore'),
    },
    table_paths: template.texts('table_paths') ?? [],
    ...template.rest(),
  };
}

function readTable(entry: OptionReader): SourceObject {
  entry.refuse('query', 'use_regex');
  const sync: Sync = { extract_mode: entry.choice('extract_mode', SYNC_MODES) };
  for (const setting of settingsOf(sync.extract_mode)) sync[setting] = entry.text(setting);
  return { name: expected(entry.text('table_path')), sync, kept: entry.rest() };
}

function readRecords(options: OptionReader, place?: 'topic' | 'path'): SourceObject[] {
  const objects = expected(options.blocks('tables_configs')).map((entry) => {
    const schema = new OptionReader(entry.any('schema'));
    return {
      name: expected(schema.text('table')),
      location: place && expected(entry.text(place)),
      metadata: expected(entry.text('metadata')),
      kept: entry.rest(),
      keptSchema: schema.rest(),
    };
  });
  expected(!place || new Set(objects.map(({ location }) => location)).size === objects.length);
  return objects;
}

function readHbase(options: OptionReader): Partial<Draft> {
  const families = new OptionReader(options.any('family_name')).rest() ?? {};
  expected(Object.values(families).every((family) => typeof family === 'string'));
  return {
    hbase: {
      table: expected(options.text('table')),
      rowKey: expected(options.texts('rowkey_column')),
      delimiter: options.text('rowkey_delimiter'),
      families: families as Record<string, string>,
    },
  };
}

function readSql(options: OptionReader, { objects, rules }: Draft): Partial<Draft> {
  options.refuse('query');
  const letterCase = options.choice('field_ide', LETTER_CASES) ?? 'ORIGINAL';
  const template = options.text('table');
  const naming = template === undefined ? rules : readTemplate(template);
  // What the rules cannot say is handed down to each table, where it means the same.
  const shared: Mapping = { target: naming ? undefined : template, key: options.texts('primary_keys') };
  const entries = new Map(options.blocks('tables')?.map((entry) => [expected(entry.text('source')), entry]));
  const mapped = objects.map((object) => ({
    ...object,
    mapping: readMapping(takeEntry(entries, object.name), shared),
  }));
  expected(entries.size === 0);
  return {
    objects: mapped,
    rules: {
      ...rules,
      schema: naming?.schema ?? '',
      tables: { ...(naming?.tables ?? NO_RULE), letterCase },
      columns: { ...NO_RULE, letterCase },
    },
  };
}

/** Only by the table's whole name. An entry with a shorter one may fit several tables, and is left over. */
function takeEntry(entries: Map<string, OptionReader>, table: string): OptionReader {
  const source = splitName(table).join('.');
  const entry = entries.get(source);
  entries.delete(source);
  return entry ?? new OptionReader({});
}

function readMapping(entry: OptionReader, shared: Mapping): Mapping {
  const columns = entry.blocks('columns')?.map(readColumn);
  expected(new Set(columns?.map(({ source }) => source)).size === (columns?.length ?? 0));
  const sourceOf = (name: string) => columns?.find(({ target }) => target === name)?.source ?? name;
  const key = entry.texts('primary_keys') ?? shared.key;
  expected(!key?.some(hasPlaceholder));
  return {
    target: entry.text('target') ?? shared.target,
    existing: entry.takeIf('schema_save_mode', NEW_TABLE)
      ? false
      : entry.takeIf('schema_save_mode', EXISTING_TABLE) || undefined,
    key: key?.map(sourceOf),
    columns,
    kept: entry.rest(),
  };
}

function readColumn(entry: OptionReader): ColumnChoice {
  const choice = {
    source: expected(entry.text('source')),
    target: entry.text('target'),
    type: entry.text('type'),
    skip: entry.flag('skip'),
  };
  expected(entry.rest() === undefined);
  return choice;
}
