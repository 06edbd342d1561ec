import { skipToken, useQuery } from '@tanstack/react-query';
import { Alert, Button } from 'antd';
import { api } from '../../api/client';
import { REMOTE } from '../../api/queries';
import { useText } from '../../i18n/language';
import { startsWithHeader } from '../../metadata/records';
import { useWizard } from '../context';
import { sourceStepText } from '../source/text';
import { objectsText } from './text';

/** Catches a header that would be loaded as a row. It looks only at the first CSV file, since the setting is for all. */
export function HeaderNotice() {
  const text = useText(objectsText);
  const { skipFirstRow } = useText(sourceStepText);
  const { draft, update, metadata } = useWizard();
  const { source, encoding } = draft;
  const object = draft.skipFirstRow
    ? undefined
    : draft.objects.find((candidate) => metadata.get(candidate.metadata)?.format === 'csv');
  const path = object?.location;
  const layout = metadata.get(object?.metadata);
  const sample = useQuery({
    queryKey: [REMOTE, source?.connection, 'sample', path, encoding],
    queryFn: source && path ? () => api.sample(source.connection, { path, encoding }) : skipToken,
  });
  if (!path || !layout || !startsWithHeader(sample.data?.records ?? [], layout)) return null;
  return (
    <Alert
      type="warning"
      showIcon
      title={text.hasHeader(path)}
      action={
        <Button size="small" onClick={() => update({ skipFirstRow: true })}>
          {skipFirstRow}
        </Button>
      }
    />
  );
}
