import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { Alert } from 'antd';
import { api } from '../api/client';
import { REMOTE } from '../api/queries';
import type { MetadataDraft, Sample } from '../api/types';
import { DataGrid } from '../components/DataGrid';
import { Loaded } from '../components/Loaded';
import { useDebounced } from '../components/useDebounced';
import { useText } from '../i18n/language';
import { hasCompleteColumns } from './records';
import { metadataText } from './text';

/** The sample as a task would read it, kept up to date while the user types. */
export function ParsedRows(props: { metadata: MetadataDraft; sample: Sample }) {
  const text = useText(metadataText);
  // The name has no bearing on the rows, and may not be typed yet.
  const metadata = { ...useDebounced(props.metadata), name: 'preview' };
  const sample = useDebounced(props.sample);
  const ready = sample.records.length > 0 && hasCompleteColumns(metadata);
  const preview = useQuery({
    queryKey: [REMOTE, 'parsed', metadata, sample],
    // The columns go with the rows, which stay on screen until the next ones come.
    queryFn: async () => ({ ...(await api.preview(metadata, sample)), columns: metadata.columns, isCdc: !!sample.cdc }),
    enabled: ready,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return (
    <section className="stack tight">
      <h3>{text.preview}</h3>
      {ready ? (
        <Loaded query={preview}>
          {({ columns, isCdc, rows, faults }) => (
            <>
              <DataGrid
                label={text.preview}
                keyColumns={metadata.key}
                columns={isCdc ? [{ name: text.operation }, ...columns] : columns}
                rows={rows.map(({ op, values }) => (isCdc ? [op, ...values] : values))}
              />
              {faults.length > 0 && (
                <Alert
                  type="warning"
                  showIcon
                  title={text.faults(faults.length)}
                  description={faults.map(({ record, reason }, index) => (
                    <div key={index}>
                      <div className="prose">{reason}</div>
                      <div className="mono muted ellipsis" title={record}>
                        {record}
                      </div>
                    </div>
                  ))}
                />
              )}
            </>
          )}
        </Loaded>
      ) : (
        <div className="muted">{text.previewHint}</div>
      )}
    </section>
  );
}
