import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { Button, Table } from 'antd';
import { useState } from 'react';
import { api } from '../api/client';
import type { RejectedRow } from '../api/types';
import { Loaded } from '../components/Loaded';
import { paging } from '../components/paging';
import { matcher } from '../components/options';
import { SearchBox } from '../components/SearchBox';
import { commonText } from '../i18n/common';
import { formatTime } from '../i18n/format';
import { useText } from '../i18n/language';
import { taskText } from './text';

/** The rows are read again when their `count` changes, and not by polling. */
export function RejectedRows({ taskId, count }: { taskId: number; count: number }) {
  const common = useText(commonText);
  const text = useText(taskText);
  const rejected = useQuery({
    queryKey: ['rejected', taskId, count],
    queryFn: () => api.rejected(taskId),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const [search, setSearch] = useState('');
  const matches = matcher(search);
  return (
    <Loaded query={rejected}>
      {(rows) =>
        rows.length === 0 ? (
          <div className="muted">{text.noRejected}</div>
        ) : (
          <div className="stack tight">
            <div className="toolbar">
              <SearchBox value={search} onChange={setSearch} />
              <Button href={api.rejectedUrl(taskId)} download>
                {text.download}
              </Button>
            </div>
            <Table<RejectedRow>
              size="small"
              tableLayout="fixed"
              pagination={paging(15)}
              dataSource={rows
                .map((row, key) => ({ ...row, key }))
                .filter((row) => matches(`${row.table} ${row.location} ${row.reason} ${row.record}`))}
              columns={[
                { title: common.time, width: 175, dataIndex: 'at', render: formatTime },
                { title: common.table, width: '13%', dataIndex: 'table' },
                { title: text.location, width: '16%', dataIndex: 'location' },
                { title: common.column, width: '10%', dataIndex: 'column' },
                { title: text.reason, dataIndex: 'reason' },
                { title: text.record, render: (_, { record }) => <pre className="record">{record}</pre> },
              ]}
            />
          </div>
        )
      }
    </Loaded>
  );
}
