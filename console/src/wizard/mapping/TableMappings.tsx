import { AutoComplete, Button, Card, Popconfirm, Select, Tag } from 'antd';
import { useMemo, useState } from 'react';
import { matcher, plainOptions } from '../../components/options';
import { SearchBox } from '../../components/SearchBox';
import { TableName } from '../../components/TableName';
import { VirtualTable } from '../../components/VirtualTable';
import { commonText } from '../../i18n/common';
import { useText } from '../../i18n/language';
import { useWizard } from '../context';
import { followsChanges, readsDatabase, type Mapping, type SourceObject } from '../model/draft';
import { lacksKey } from '../model/faults';
import { hasPlaceholder, targetOf } from '../model/names';
import { wizardText } from '../text';
import { mappingText } from './text';
import { BY_RULES, useChangeMappings, useTargetTables } from './useMappings';

export function TableMappings({ onOpenColumns }: { onOpenColumns: (name: string) => void }) {
  const common = useText(commonText);
  const text = useText(mappingText);
  const { tables } = useText(wizardText);
  const { draft, metadata, targetHasSchemas } = useWizard();
  const changeMappings = useChangeMappings();
  const targetTables = useTargetTables();
  const targetOptions = useMemo(() => plainOptions([...(targetTables?.keys() ?? [])]), [targetTables]);
  const [search, setSearch] = useState('');
  const matches = matcher(search);

  const change = (object: SourceObject, changes: Mapping) =>
    changeMappings(({ name }) => name === object.name, changes);
  const isExisting = ({ mapping }: SourceObject) => mapping?.existing ?? draft.rules.existing;
  const isKeyless = (object: SourceObject) => lacksKey(draft, object, metadata);
  const keyless = followsChanges(draft) ? 0 : draft.objects.filter(isKeyless).length;

  function keyOf(object: SourceObject) {
    if (isKeyless(object)) return <Tag color="error">{text.noKey}</Tag>;
    if (object.mapping?.key) return object.mapping.key.join(', ') || text.append;
    if (isExisting(object)) return <span className="muted">{text.targetKey}</span>;
    return readsDatabase(draft) ? (
      <span className="muted">{text.sourceKey}</span>
    ) : (
      metadata.get(object.metadata)?.key.join(', ')
    );
  }
  /** Warns where the target is not as the mapping supposes, or would lose rows. */
  function warningOf(object: SourceObject) {
    const target = targetOf(draft.rules, object, targetHasSchemas);
    // Only the server knows the default schema, and what a placeholder becomes.
    if (!targetTables || hasPlaceholder(target) || (targetHasSchemas && !target.includes('.'))) return null;
    if (!targetTables.has(target)) return isExisting(object) && <Tag color="error">{text.missing}</Tag>;
    if (draft.kind === 'database_batch' && object.sync?.extract_mode === 'full')
      return <Tag color="warning">{text.replaced}</Tag>;
    return !isExisting(object) && <Tag color="warning">{text.exists}</Tag>;
  }
  const targetCell = (object: SourceObject) => (
    <div className="inline">
      <AutoComplete
        // Otherwise a list that typing opened while it was empty would appear, and stay, once it has options.
        key={String(isExisting(object))}
        className="grow default-shown"
        allowClear
        aria-label={common.of(text.targetTable, object.name)}
        showSearch={{ filterOption: true }}
        options={isExisting(object) ? targetOptions : []}
        placeholder={targetOf(draft.rules, { name: object.name }, targetHasSchemas)}
        value={object.mapping?.target ?? ''}
        onChange={(target?: string) => change(object, { target: target || undefined })}
      />
      {warningOf(object)}
    </div>
  );
  const kindOptions = [
    { value: 'new', label: text.newTable },
    { value: 'existing', label: text.existingTable },
  ];
  const actions = (
    <div className="toolbar">
      {keyless > 0 && <Button onClick={() => changeMappings(isKeyless, { key: [] })}>{text.appendAll(keyless)}</Button>}
      <Popconfirm title={text.confirmReset} onConfirm={() => changeMappings(() => true, BY_RULES)}>
        <Button>{text.resetAll}</Button>
      </Popconfirm>
      <SearchBox value={search} onChange={setSearch} />
    </div>
  );
  return (
    <Card size="small" title={tables(draft.objects.length)} extra={actions}>
      <VirtualTable
        label={text.targetTable}
        rows={draft.objects.filter(({ name }) => matches(name))}
        rowKey={({ name }) => name}
        visibleRows={7}
        columns={[
          { title: text.sourceTable, render: ({ name }) => <TableName name={name} /> },
          { title: text.targetTable, width: 'minmax(220px, 1.5fr)', render: targetCell },
          {
            title: text.tableKind,
            width: '160px',
            render: (object) => (
              <Select
                className="fill"
                aria-label={common.of(text.tableKind, object.name)}
                options={kindOptions}
                value={isExisting(object) ? 'existing' : 'new'}
                onChange={(kind) => change(object, { existing: kind === 'existing' })}
              />
            ),
          },
          { title: common.key, width: '170px', render: keyOf },
          {
            title: '',
            width: '100px',
            render: ({ name }) => (
              <Button
                type="link"
                size="small"
                aria-label={common.of(text.columns, name)}
                onClick={() => onOpenColumns(name)}
              >
                {text.columns}
              </Button>
            ),
          },
        ]}
      />
    </Card>
  );
}
