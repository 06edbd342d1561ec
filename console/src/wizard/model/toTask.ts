import type { Block, Job, Options, TaskDraft } from '../../api/types';
import {
  isStreaming,
  settingsOf,
  writesHbase,
  type ColumnChoice,
  type Draft,
  type Endpoint,
  type Rules,
  type SourceObject,
} from './draft';
import { applyRule, ruledTarget, rulesOfTemplate, splitName, tableTemplate, targetColumn, targetOf } from './names';

export const EXISTING_TABLE = 'ERROR_WHEN_SCHEMA_NOT_EXIST';
export const NEW_TABLE = 'CREATE_SCHEMA_WHEN_NOT_EXIST';

/** The column names of source tables. Needed only for a column rule that `listsColumns`. */
export type ColumnNames = ReadonlyMap<string, string[]>;

export function toTask(draft: Draft, columns?: ColumnNames): TaskDraft {
  const streaming = isStreaming(draft);
  return {
    name: draft.name.trim(),
    job: toJob(draft, columns),
    schedule: (!streaming && draft.schedule) || null,
    cluster: draft.cluster ?? null,
    webhook: draft.webhook?.url
      ? { url: draft.webhook.url, max_lag_seconds: (streaming && draft.webhook.max_lag_seconds) || null }
      : null,
  };
}

export function toJob(draft: Draft, columns: ColumnNames = new Map()): Job {
  const sink = writesHbase(draft) ? hbaseOptions(draft) : sqlOptions(draft, columns);
  return {
    env: envOptions(draft),
    sources: blocks(draft.source, over(draft.kept.source, sourceOptions(draft))),
    transforms: [],
    sinks: blocks(
      draft.target,
      over(draft.kept.sink, { schema_save_mode: draft.rules.existing ? EXISTING_TABLE : undefined, ...sink }),
    ),
  };
}

function blocks(endpoint: Endpoint | undefined, options: Options): Block[] {
  return endpoint ? [{ plugin: endpoint.plugin, connection: endpoint.connection, options }] : [];
}

/** The options that are set, over those that were kept. */
function over(kept: Options | undefined, options: Options): Options {
  return { ...kept, ...Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) };
}

function envOptions(draft: Draft): Options {
  const streaming = isStreaming(draft);
  return over(draft.kept.env, {
    'job.mode': streaming ? 'STREAMING' : 'BATCH',
    parallelism: draft.parallelism,
    'checkpoint.interval': draft.commitSeconds && Math.round(draft.commitSeconds * 1000),
    max_rejected_rows: draft.maxRejectedRows,
    // "Yesterday" in a time macro must mean what it means to the schedule.
    time_zone: draft.kept.env?.time_zone ?? (streaming ? undefined : draft.schedule?.time_zone),
  });
}

function sourceOptions(draft: Draft): Options {
  const { kind, objects, history } = draft;
  const start_mode = history ? 'earliest' : 'latest';
  switch (kind) {
    case undefined:
      return {};
    case 'database_batch':
      return { table_list: objects.map(tableEntry) };
    case 'database_cdc':
      return { 'table-names': objects.map(({ name }) => name), 'startup.mode': history ? 'initial' : 'latest' };
    case 'kafka_upsert':
      return { start_mode, tables_configs: objects.map((object) => recordsEntry(object, 'topic')) };
    case 'kafka_cdc':
      return {
        topic: draft.topics.join(','),
        start_mode,
        format: draft.cdcFormat,
        cdc: draft.cdcFormat === 'custom_json' ? draft.cdcTemplate && withoutBlanks(draft.cdcTemplate) : undefined,
        tables_configs: objects.map((object) => recordsEntry(object, 'topic')),
      };
    case 'files':
    case 'file_watch':
      return {
        skip_header_row_number: draft.skipFirstRow ? 1 : 0,
        encoding: draft.encoding,
        ...(kind === 'file_watch' && { discovery_mode: 'continuous', scan_interval: draft.watchSeconds }),
        tables_configs: objects.map((object) => recordsEntry(object, 'path')),
      };
  }
}

function withoutBlanks(options: Options): Options {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value != null && value !== ''));
}

function tableEntry({ name, sync = {}, kept }: SourceObject): Options {
  const settings = settingsOf(sync.extract_mode).map((setting) => [setting, sync[setting]] as const);
  return over(kept, { table_path: name, extract_mode: sync.extract_mode, ...Object.fromEntries(settings) });
}

function recordsEntry({ name, location, metadata, kept, keptSchema }: SourceObject, place: 'topic' | 'path'): Options {
  return over(kept, { [place]: location, metadata, schema: { ...keptSchema, table: name } });
}

function hbaseOptions({ hbase }: Draft): Options {
  return {
    table: hbase.table,
    rowkey_column: hbase.rowKey,
    rowkey_delimiter: hbase.delimiter,
    family_name: withoutBlanks(hbase.families),
  };
}

/** Says all that it can in the sink's own options, so that only tables which depart from them need an entry. */
function sqlOptions({ rules, objects, kept }: Draft, columns: ColumnNames): Options {
  const tables = objects.flatMap((object) => {
    const entry = mappingOptions(rules, object, columns.get(object.name) ?? [], !!kept.sink?.data_save_mode);
    return Object.keys(entry).length > 0 ? [{ source: splitName(object.name).join('.'), ...entry }] : [];
  });
  return {
    table: tableTemplate(rules),
    field_ide: rules.columns.letterCase === 'ORIGINAL' ? undefined : rules.columns.letterCase,
    tables: tables.length > 0 ? tables : undefined,
  };
}

function mappingOptions(rules: Rules, object: SourceObject, columnNames: string[], hasSaveMode: boolean): Options {
  const { mapping = {} } = object;
  const target = targetOf(rules, object);
  const columns = columnChoices(rules, mapping.columns ?? [], columnNames);
  const appends = mapping.key?.length === 0 && !hasSaveMode;
  return over(mapping.kept, {
    target: mapping.target || target !== ruledTarget(rulesOfTemplate(rules), object.name) ? target : undefined,
    primary_keys: mapping.key?.map((source) => targetColumn(rules, mapping, source)),
    // Karez asks for this before it adds rows to a table that has some and no key.
    data_save_mode: mapping.kept?.data_save_mode ?? (appends ? 'APPEND_DATA' : undefined),
    columns: columns.length > 0 ? columns : undefined,
    schema_save_mode: mapping.existing === undefined ? undefined : mapping.existing ? EXISTING_TABLE : NEW_TABLE,
  });
}

function columnChoices(rules: Rules, own: ColumnChoice[], columnNames: string[]): Options[] {
  const choices = new Map(own.map((choice) => [choice.source, choice]));
  for (const source of columnNames) {
    const choice = choices.get(source);
    const ruled = applyRule(rules.columns, source);
    if (!choice?.target && ruled !== source) choices.set(source, { ...choice, source, target: ruled });
  }
  return [...choices.values()]
    .map(({ source, target, type, skip }) => (skip ? { source, skip } : withoutBlanks({ source, target, type })))
    .filter((choice) => Object.keys(choice).length > 1);
}
