import { useMemo } from 'react';
import { useTables } from '../../api/queries';
import { useWizard } from '../context';
import type { Mapping, SourceObject } from '../model/draft';

/** Changes the mapping of each object that `applies`. */
export function useChangeMappings() {
  const { update } = useWizard();
  return (applies: (object: SourceObject) => boolean, changes: Mapping) =>
    update(({ objects }) => ({
      objects: objects.map((object) =>
        applies(object) ? { ...object, mapping: { ...object.mapping, ...changes } } : object,
      ),
    }));
}

/** The changes that leave a table to the bulk rules. */
export const BY_RULES: Mapping = { target: undefined, existing: undefined, key: undefined, columns: undefined };

/** The target's tables, by the name that a mapping gives them. Each has the name by which to ask for its columns. */
export function useTargetTables(): Map<string, string> | undefined {
  const { draft, targetHasSchemas } = useWizard();
  const tables = useTables(draft.target?.connection).data;
  return useMemo(
    () =>
      tables &&
      new Map(tables.map(({ name, schema, table }) => [targetHasSchemas ? `${schema}.${table}` : table, name])),
    [tables, targetHasSchemas],
  );
}
