import { FileOutlined, FolderOutlined } from '@ant-design/icons';
import { Breadcrumb, Button, Card } from 'antd';
import { useState } from 'react';
import { useFiles } from '../../api/queries';
import { Loaded } from '../../components/Loaded';
import { matcher } from '../../components/options';
import { SearchBox } from '../../components/SearchBox';
import { VirtualTable } from '../../components/VirtualTable';
import { formatBytes } from '../../i18n/format';
import { useText } from '../../i18n/language';
import { useWizard } from '../context';
import { RefreshButton, useLocationSelection, useSelectColumn } from './selection';
import { objectsText } from './text';

export function FilePicker() {
  const text = useText(objectsText);
  const { draft } = useWizard();
  const [folder, setFolder] = useState('');
  const [search, setSearch] = useState('');
  const files = useFiles(draft.source?.connection, folder);
  const matches = matcher(search);
  const rows = files.data?.filter(({ name }) => matches(name)) ?? [];
  const selectColumn = useSelectColumn(rows, ({ path }) => path, useLocationSelection());
  function open(path: string) {
    setFolder(path);
    setSearch('');
  }
  const link = (name: string, path: string) => (
    <Button type="link" size="small" onClick={() => open(path)}>
      {name}
    </Button>
  );
  const parts = folder.split('/').filter(Boolean);
  const trail = [link(text.top, ''), ...parts.map((part, index) => link(part, parts.slice(0, index + 1).join('/')))];
  return (
    <Card
      size="small"
      title={<Breadcrumb items={trail.map((title) => ({ title }))} />}
      extra={
        <div className="inline">
          <SearchBox value={search} onChange={setSearch} />
          <RefreshButton query={files} />
        </div>
      }
    >
      <Loaded query={files}>
        {() => (
          <VirtualTable
            key={folder}
            label={text.file}
            rows={rows}
            rowKey={({ path }) => path}
            visibleRows={6}
            columns={[
              selectColumn,
              {
                title: text.file,
                render: (entry) =>
                  entry.folder ? (
                    <>
                      <FolderOutlined aria-hidden />
                      {link(entry.name, entry.path)}
                    </>
                  ) : (
                    <span className="inline">
                      <FileOutlined aria-hidden />
                      {entry.name}
                    </span>
                  ),
              },
              {
                title: text.size,
                width: '110px',
                align: 'right',
                render: (entry) => !entry.folder && formatBytes(entry.size),
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
