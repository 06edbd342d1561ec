import { api } from '../api/client';
import { readsDatabase, writesHbase, type Draft } from './model/draft';
import type { MetadataByName } from './model/faults';
import { listsColumns } from './model/names';
import type { ColumnNames } from './model/toTask';

/** The columns that the job has to list. A database is asked only if a rule cannot do without them. */
export async function columnNamesFor(draft: Draft, metadata: MetadataByName): Promise<ColumnNames> {
  if (!draft.source || writesHbase(draft) || !listsColumns(draft.rules.columns)) return new Map();
  const tables = readsDatabase(draft)
    ? await api.columns(
        draft.source.connection,
        draft.objects.map(({ name }) => name),
      )
    : draft.objects.map((object) => ({ name: object.name, columns: metadata.get(object.metadata)?.columns ?? [] }));
  return new Map(tables.map(({ name, columns }) => [name, columns.map((column) => column.name)]));
}
