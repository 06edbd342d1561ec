import { useColumns } from '../../api/queries';
import { useWizard } from '../context';
import { readsDatabase, type SourceObject } from '../model/draft';

/** The columns and the key of a source object, from its database or from its metadata. */
export function useShape(object: SourceObject) {
  const { draft, metadata } = useWizard();
  const fromDatabase = readsDatabase(draft);
  const table = useColumns(fromDatabase ? draft.source?.connection : undefined, [object.name]);
  const shape = fromDatabase ? table.data?.[0] : metadata.get(object.metadata);
  const columns: { name: string; type: string }[] = shape?.columns ?? [];
  return { columns, key: shape?.key ?? [], error: table.error, isLoading: table.isLoading };
}
