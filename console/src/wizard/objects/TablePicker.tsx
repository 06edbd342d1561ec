import { Button, Card, Checkbox, Select, Tag } from 'antd';
import { useMemo, useState } from 'react';
import { useTables } from '../../api/queries';
import type { TableEntry } from '../../api/types';
import { Loaded } from '../../components/Loaded';
import { matcher, plainOptions } from '../../components/options';
import { SearchBox } from '../../components/SearchBox';
import { TableName } from '../../components/TableName';
import { VirtualTable } from '../../components/VirtualTable';
import { commonText } from '../../i18n/common';
import { formatCount } from '../../i18n/format';
import { useText } from '../../i18n/language';
import { useWizard } from '../context';
import { firstSync, type Sync } from '../model/draft';
import { RefreshButton, useObjectSelection, useSelectColumn } from './selection';
import { BulkSyncDialog, SyncModeSelect, SyncSettings } from './SyncControls';
import { objectsText } from './text';

export function TablePicker() {
  const common = useText(commonText);
  const text = useText(objectsText);
  const { draft, update } = useWizard();
  const tables = useTables(draft.source?.connection);
  const [search, setSearch] = useState('');
  const [schemas, setSchemas] = useState<string[]>([]);
  const [onlySelected, setOnlySelected] = useState(false);
  const [settingInBulk, setSettingInBulk] = useState(false);
  const hasModes = draft.kind === 'database_batch';
  const selection = useObjectSelection((names) => names.map((name) => ({ name, sync: firstSync(draft.kind) })));

  const listed = useMemo(() => new Set(tables.data?.map(({ name }) => name)), [tables.data]);
  const schemaOptions = useMemo(
    () => plainOptions([...new Set(tables.data?.map(({ schema }) => schema).filter(Boolean))]),
    [tables.data],
  );
  // A chosen table that has gone from the source is still listed, or it could never be unselected.
  const gone = draft.objects
    .filter(({ name }) => !listed.has(name))
    .map(({ name }): TableEntry => ({ name, schema: '', table: name, rows: null }));
  const matches = matcher(search);
  const inSchemas = new Set(schemas);
  const rows = [...gone, ...(tables.data ?? [])].filter(
    ({ name, schema }) =>
      matches(name) && (inSchemas.size === 0 || inSchemas.has(schema)) && (!onlySelected || selection.chosen.has(name)),
  );
  const selectColumn = useSelectColumn(rows, ({ name }) => name, selection);
  const shownAndChosen = rows.map(({ name }) => name).filter((name) => selection.chosen.has(name));

  function setSync(names: string[], sync: Sync) {
    const affected = new Set(names);
    update({ objects: draft.objects.map((object) => (affected.has(object.name) ? { ...object, sync } : object)) });
  }
  const syncCell =
    (Control: typeof SyncSettings) =>
    ({ name }: TableEntry) => {
      const object = selection.chosen.get(name);
      return object && <Control table={name} sync={object.sync ?? {}} onChange={(sync) => setSync([name], sync)} />;
    };

  return (
    <Card size="small">
      <div className="stack tight">
        <div className="toolbar">
          <SearchBox value={search} onChange={setSearch} />
          <Select
            className="filter"
            popupMatchSelectWidth={260}
            mode="multiple"
            allowClear
            maxTagCount={1}
            aria-label={text.schemas}
            placeholder={text.allSchemas}
            options={schemaOptions}
            value={schemas}
            onChange={setSchemas}
          />
          <Checkbox checked={onlySelected} onChange={(event) => setOnlySelected(event.target.checked)}>
            {text.onlySelected}
          </Checkbox>
          <span className="grow muted" role="status">
            {text.selected(draft.objects.length)}
          </span>
          {hasModes && (
            <Button disabled={shownAndChosen.length === 0} onClick={() => setSettingInBulk(true)}>
              {text.bulkSync}
            </Button>
          )}
          <RefreshButton query={tables} />
        </div>
        <Loaded query={tables}>
          {() => (
            <VirtualTable
              label={common.table}
              rows={rows}
              rowKey={({ name }) => name}
              empty={text.noTables}
              columns={[
                selectColumn,
                {
                  title: common.table,
                  width: 'minmax(120px, 1.2fr)',
                  render: ({ name }) =>
                    listed.has(name) ? (
                      <TableName name={name} />
                    ) : (
                      <>
                        <Tag color="error">{text.gone}</Tag> {name}
                      </>
                    ),
                },
                { title: common.rows, width: '100px', align: 'right', render: (table) => formatCount(table.rows) },
                hasModes && { title: text.syncMode, width: '290px', render: syncCell(SyncModeSelect) },
                hasModes && { title: text.syncSettings, render: syncCell(SyncSettings) },
              ]}
            />
          )}
        </Loaded>
      </div>
      {settingInBulk && (
        <BulkSyncDialog
          tables={shownAndChosen}
          onApply={(sync) => setSync(shownAndChosen, sync)}
          onClose={() => setSettingInBulk(false)}
        />
      )}
    </Card>
  );
}
