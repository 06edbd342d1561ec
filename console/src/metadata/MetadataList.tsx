import { Button, Card, Table } from 'antd';
import { useState } from 'react';
import { api } from '../api/client';
import { useIsAdmin, useMetadata } from '../api/queries';
import type { Connection, Metadata } from '../api/types';
import { DataGrid } from '../components/DataGrid';
import { Loaded } from '../components/Loaded';
import { paging } from '../components/paging';
import { RowActions } from '../components/RowActions';
import { commonText } from '../i18n/common';
import { useText } from '../i18n/language';
import { MetadataEditor } from './MetadataEditor';
import { formatLabel } from './records';
import { metadataText } from './text';

export function MetadataList({ connection }: { connection: Connection }) {
  const common = useText(commonText);
  const text = useText(metadataText);
  const isAdmin = useIsAdmin();
  const [editing, setEditing] = useState<{ saved?: Metadata }>();
  const columnsOf = ({ columns, key }: Metadata) => (
    <DataGrid
      label={text.columns}
      columns={[text.columnName, common.type, text.path, common.key].map((name) => ({ name }))}
      rows={columns.map(({ name, type, path }) => [name, type, path ?? '', key.includes(name) ? '✓' : ''])}
    />
  );
  return (
    <Card title={common.metadata} extra={isAdmin && <Button onClick={() => setEditing({})}>{text.add}</Button>}>
      <Loaded query={useMetadata(connection.id)}>
        {(rows) => (
          <Table<Metadata>
            rowKey="id"
            size="small"
            dataSource={rows}
            pagination={paging(20)}
            locale={{ emptyText: text.none }}
            expandable={{ expandedRowRender: columnsOf }}
            columns={[
              { title: common.name, dataIndex: 'name' },
              { title: text.format, render: (_, row) => formatLabel(row) },
              { title: text.columns, render: (_, { columns }) => text.columnCount(columns.length) },
              {
                title: common.actions,
                align: 'right',
                hidden: !isAdmin,
                render: (_, saved) => (
                  <RowActions
                    name={saved.name}
                    onEdit={() => setEditing({ saved })}
                    remove={() => api.deleteMetadata(connection.id, saved.id)}
                  />
                ),
              },
            ]}
          />
        )}
      </Loaded>
      {editing && (
        <MetadataEditor connection={connection} saved={editing.saved} onClose={() => setEditing(undefined)} />
      )}
    </Card>
  );
}
