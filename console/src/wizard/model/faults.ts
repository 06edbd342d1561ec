import { liesAt } from '../../api/problem';
import type { Metadata, Problem } from '../../api/types';
import {
  followsChanges,
  isStreaming,
  readsDatabase,
  settingsOf,
  SOURCE_KEY,
  writesHbase,
  type Draft,
  type SourceObject,
} from './draft';
import { targetOf } from './names';

/** The wizard's fields that can be at fault: the step of each, and its place in a task. The first that fits counts. */
const FIELDS = {
  name: [0, '/name'],
  source: [0, '/job/sources/0/connection'],
  timeZone: [0, '/schedule/time_zone'],
  schedule: [0, '/schedule'],
  cluster: [0, '/cluster'],
  maxLag: [0, '/webhook/max_lag_seconds'],
  webhook: [0, '/webhook'],
  parallelism: [0, '/job/env/parallelism'],
  commitSeconds: [0, '/job/env/checkpoint.interval'],
  maxRejectedRows: [0, '/job/env/max_rejected_rows'],
  encoding: [0, '/job/sources/0/options/encoding'],
  watchSeconds: [0, '/job/sources/0/options/scan_interval'],
  cdcTemplate: [0, '/job/sources/0/options/cdc'],
  objects: [1, '/job/sources'],
  target: [2, '/job/sinks/0/connection'],
  tableName: [3, '/job/sinks/0/options/table'],
  rowKey: [3, '/job/sinks/0/options/rowkey_column'],
  families: [3, '/job/sinks/0/options/family_name'],
  mapping: [3, '/job/sinks'],
} as const;

export type FieldName = keyof typeof FIELDS;
export const stepOf = (field: FieldName): number => FIELDS[field][0];

export function fieldOf(problem: Problem): FieldName | undefined {
  return (Object.keys(FIELDS) as FieldName[]).find((field) => liesAt(problem, FIELDS[field][1]));
}

export type Reason =
  | 'required'
  | 'template'
  | 'noObjects'
  | 'noTopics'
  | 'syncSetting'
  | 'noMetadata'
  | 'unnamed'
  | 'sameName'
  | 'keyOrAppend'
  | 'key'
  | 'sameTarget'
  | 'rowKey';

export interface Fault {
  field: FieldName;
  reason: Reason;
  /** The objects that it is about. */
  names?: string[];
}

export type MetadataByName = ReadonlyMap<string | undefined, Metadata>;

/** What keeps the draft from being saved, as far as that shows without the server. In the order of the steps. */
export function faultsOf(draft: Draft, metadata: MetadataByName, hasSchemas: boolean): Fault[] {
  const faults: Fault[] = [];
  const check = (failed: unknown, field: FieldName, reason: Reason = 'required') =>
    failed && faults.push({ field, reason });
  function checkEach(fails: (object: SourceObject) => unknown, field: FieldName, reason: Reason) {
    const names = draft.objects
      .filter(fails)
      .map(({ location, name, metadata }) => location || name || metadata || '?');
    if (names.length > 0) faults.push({ field, reason, names });
  }
  const { schedule, cdcTemplate, objects, hbase, rules } = draft;
  const isKafkaCdc = draft.kind === 'kafka_cdc';

  check(!draft.name.trim(), 'name');
  check(!draft.source, 'source');
  check(!isStreaming(draft) && schedule && !schedule.cron?.trim() && !schedule.interval_seconds, 'schedule');
  check(
    isKafkaCdc && cdcTemplate && !(cdcTemplate.op_path && cdcTemplate.table_paths.length),
    'cdcTemplate',
    'template',
  );

  check(isKafkaCdc && draft.topics.length === 0, 'objects', 'noTopics');
  check(objects.length === 0, 'objects', 'noObjects');
  if (draft.kind === 'database_batch') checkEach(lacksSyncSetting, 'objects', 'syncSetting');
  if (!readsDatabase(draft)) {
    checkEach((object) => !metadata.has(object.metadata), 'objects', 'noMetadata');
    checkEach(({ name }) => !name.trim(), 'objects', 'unnamed');
    checkEach(
      sharing(objects, ({ name }) => name.toLowerCase()),
      'objects',
      'sameName',
    );
  }

  check(!draft.target, 'target');

  if (writesHbase(draft)) {
    check(!hbase.table.trim(), 'tableName');
    check(hbase.rowKey.length === 0, 'rowKey');
    if (!readsDatabase(draft) && hbase.rowKey.includes(SOURCE_KEY)) {
      checkEach((object) => !metadata.get(object.metadata)?.key.length, 'rowKey', 'rowKey');
    }
  } else {
    checkEach((object) => lacksKey(draft, object, metadata), 'mapping', followsChanges(draft) ? 'key' : 'keyOrAppend');
    // Tables merge only where the user typed the shared name, and never because a rule happened to make it.
    const collides = sharing(objects, (object) => targetOf(rules, object, hasSchemas));
    checkEach((object) => !object.mapping?.target && collides(object), 'mapping', 'sameTarget');
  }
  return faults;
}

export function lacksSyncSetting({ sync = {} }: SourceObject): boolean {
  return settingsOf(sync.extract_mode).some((setting) => !sync[setting]?.trim());
}

/** A database's table brings its own key, and so does an existing target. */
export function lacksKey(draft: Draft, { mapping, metadata }: SourceObject, known: MetadataByName): boolean {
  if (mapping?.key) return mapping.key.length === 0 && followsChanges(draft);
  if (readsDatabase(draft) || (mapping?.existing ?? draft.rules.existing)) return false;
  return !known.get(metadata)?.key.length;
}

/** Tells whether another object has the same value as a given one. */
function sharing(objects: SourceObject[], valueOf: (object: SourceObject) => string) {
  const counts = new Map<string, number>();
  for (const value of objects.map(valueOf)) counts.set(value, (counts.get(value) ?? 0) + 1);
  return (object: SourceObject) => valueOf(object) !== '' && counts.get(valueOf(object)) !== 1;
}
