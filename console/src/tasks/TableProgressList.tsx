import { App, Button, Popconfirm, Popover, Progress } from 'antd';
import { useState } from 'react';
import { api } from '../api/client';
import { useIsAdmin } from '../api/queries';
import type { TableProgress } from '../api/types';
import { matcher } from '../components/options';
import { ProblemAlert } from '../components/ProblemAlert';
import { SearchBox } from '../components/SearchBox';
import { TableName } from '../components/TableName';
import { useAction } from '../components/useAction';
import { VirtualTable } from '../components/VirtualTable';
import { commonText } from '../i18n/common';
import { formatCount, NONE } from '../i18n/format';
import { useText } from '../i18n/language';
import { StateBadge } from './state';
import { taskText } from './text';

const SEARCH_FROM = 10;

export function TableProgressList({ taskId, tables }: { taskId: number; tables: TableProgress[] }) {
  const common = useText(commonText);
  const text = useText(taskText);
  const isAdmin = useIsAdmin();
  const { message } = App.useApp();
  const [search, setSearch] = useState('');
  const resync = useAction(async (table: string) => {
    await api.resync(taskId, table);
    message.success(text.resyncBegun);
  });
  const matches = matcher(search);
  // One failure among thousands of tables must not need looking for.
  const rows = tables.filter(({ table }) => matches(table)).sort((a, b) => Number(!a.error) - Number(!b.error));
  function progressOf({ error, state, percent }: TableProgress) {
    if (error)
      return (
        <Popover
          content={
            <div className="narrow">
              <ProblemAlert problem={error} />
            </div>
          }
        >
          <div className="danger ellipsis">{error.message}</div>
        </Popover>
      );
    if (state === 'done') return <Progress size="small" percent={100} />;
    return percent === null ? NONE : <Progress size="small" percent={Math.floor(percent)} />;
  }
  return (
    <div className="stack tight">
      {tables.length >= SEARCH_FROM && <SearchBox value={search} onChange={setSearch} />}
      <VirtualTable
        label={text.tables}
        rows={rows}
        rowKey={({ table }) => table}
        empty={search ? undefined : text.noTables}
        columns={[
          { title: common.table, render: ({ table }) => <TableName name={table} /> },
          { title: common.state, width: '130px', render: ({ state }) => <StateBadge state={state} /> },
          { title: text.progress, render: progressOf },
          { title: common.rows, width: '130px', align: 'right', render: (table) => formatCount(table.rows) },
          { title: text.rejected, width: '130px', align: 'right', render: ({ rejected }) => formatCount(rejected) },
          isAdmin && {
            title: '',
            width: '110px',
            align: 'right',
            render: ({ table }) => (
              <Popconfirm
                title={text.confirmResync(table)}
                description={text.resyncDetail}
                placement="left"
                onConfirm={() => resync.mutate(table)}
              >
                <Button type="link" size="small" aria-label={common.of(text.resync, table)}>
                  {text.resync}
                </Button>
              </Popconfirm>
            ),
          },
        ]}
      />
    </div>
  );
}
