import { DeleteOutlined, EditOutlined, PlusOutlined } from '@ant-design/icons';
import { Button, Card, Select } from 'antd';
import { useMemo, useState, type ReactNode } from 'react';
import type { Metadata } from '../../api/types';
import { TextInput } from '../../components/TextInput';
import { VirtualTable } from '../../components/VirtualTable';
import { commonText } from '../../i18n/common';
import { useText } from '../../i18n/language';
import { MetadataEditor } from '../../metadata/MetadataEditor';
import { formatLabel } from '../../metadata/records';
import { metadataText } from '../../metadata/text';
import { useWizard } from '../context';
import { readsFiles, type SourceObject } from '../model/draft';
import { useCdcTemplate } from '../source/useCdcTemplate';
import { objectsText } from './text';

const isQualified = (name: string) => /[^.]\.[^.]/.test(name);

/** The chosen topics or paths, each with its metadata. */
export function LocationBindings() {
  const text = useText(objectsText);
  const { draft, update } = useWizard();
  const options = useMetadataOptions();
  const setAll = (metadata: string) => update({ objects: draft.objects.map((object) => ({ ...object, metadata })) });
  const bulk = (
    <Select<string>
      className="search"
      showSearch
      aria-label={text.bulkMetadata}
      placeholder={text.bulkMetadata}
      options={options}
      value={null}
      onChange={setAll}
    />
  );
  return <Bindings title={text.selected(draft.objects.length)} actions={draft.objects.length > 1 && bulk} />;
}

/** The source tables whose changes are in the topics, each with its metadata. */
export function CdcBindings() {
  const text = useText(objectsText);
  const { draft, update, metadata } = useWizard();
  const bound = new Set(draft.objects.flatMap((object) => [object.name, object.metadata]));
  const unbound = [...metadata.values()].filter(
    ({ name, format }) => format === 'json' && isQualified(name) && !bound.has(name),
  );
  const add = (added: SourceObject[]) => update({ objects: [...draft.objects, ...added] });
  const actions = (
    <div className="toolbar">
      <Button
        disabled={unbound.length === 0}
        onClick={() => add(unbound.map(({ name }) => ({ name, metadata: name })))}
      >
        {text.bindAll(unbound.length)}
      </Button>
      <Button onClick={() => add([{ name: '' }])}>{text.addBinding}</Button>
    </div>
  );
  return <Bindings title={text.bindings} actions={actions} />;
}

function useMetadataOptions() {
  const {
    draft: { kind },
    metadata,
  } = useWizard();
  return useMemo(
    () =>
      [...metadata.values()]
        .filter(({ format }) => kind !== 'kafka_cdc' || format === 'json')
        .map((entry) => ({ value: entry.name, label: `${entry.name} · ${formatLabel(entry)}` })),
    [kind, metadata],
  );
}

function Bindings({ title, actions }: { title: string; actions: ReactNode }) {
  const common = useText(commonText);
  const text = useText(objectsText);
  const addMetadata = useText(metadataText).add;
  const { draft, update, source, metadata, attempted } = useWizard();
  const options = useMetadataOptions();
  const cdc = useCdcTemplate();
  const [editing, setEditing] = useState<{ index: number; saved?: Metadata }>();
  const isCdc = draft.kind === 'kafka_cdc';
  const nameTitle = isCdc ? text.qualifiedName : text.tableName;
  const labelOf = (what: string, { location }: SourceObject, index: number) =>
    common.of(what, location ?? String(index + 1));
  const statusIf = (faulty: boolean) => (attempted && faulty ? 'error' : undefined);

  function edit(index: number, change: (object: SourceObject) => Partial<SourceObject>) {
    update(({ objects }) => ({
      objects: objects.map((object, at) => (at === index ? { ...object, ...change(object) } : object)),
    }));
  }
  // Choices of columns and key were made for the metadata's old columns.
  const bind = (index: number, name: string) =>
    edit(index, (object) => ({
      metadata: name,
      name: object.name || (isQualified(name) ? name : ''),
      mapping: object.metadata === name ? object.mapping : { ...object.mapping, columns: undefined, key: undefined },
    }));

  const metadataCell = (object: SourceObject, index: number) => {
    const saved = metadata.get(object.metadata);
    return (
      <div className="inline">
        <Select
          className="grow"
          showSearch
          aria-label={labelOf(common.metadata, object, index)}
          placeholder={text.chooseMetadata}
          status={statusIf(!saved)}
          options={options}
          value={object.metadata}
          onChange={(name) => bind(index, name)}
        />
        <Button
          type="text"
          icon={<EditOutlined />}
          title={common.edit}
          aria-label={labelOf(common.edit, object, index)}
          disabled={!saved}
          onClick={() => setEditing({ index, saved })}
        />
        <Button
          type="text"
          icon={<PlusOutlined />}
          title={addMetadata}
          aria-label={labelOf(addMetadata, object, index)}
          onClick={() => setEditing({ index })}
        />
      </div>
    );
  };
  return (
    <Card size="small" title={title} extra={actions}>
      <VirtualTable
        label={text.bindings}
        rows={draft.objects}
        rowKey={({ location }, index) => location ?? index}
        visibleRows={8}
        empty={isCdc ? text.noBindings : undefined}
        columns={[
          !isCdc && { title: readsFiles(draft) ? text.file : text.topic, render: ({ location }) => location },
          { title: common.metadata, width: 'minmax(260px, 1.5fr)', render: metadataCell },
          {
            title: nameTitle,
            render: (object, index) => (
              <TextInput
                aria-label={labelOf(nameTitle, object, index)}
                placeholder={isCdc ? 'database.table' : undefined}
                status={statusIf(!object.name)}
                value={object.name}
                onChange={(name) => edit(index, () => ({ name: name.trim() }))}
              />
            ),
          },
          {
            title: '',
            width: '46px',
            render: (object, index) => (
              <Button
                type="text"
                icon={<DeleteOutlined />}
                aria-label={labelOf(common.remove, object, index)}
                onClick={() => update({ objects: draft.objects.toSpliced(index, 1) })}
              />
            ),
          },
        ]}
      />
      {editing && source && (
        <MetadataEditor
          connection={source}
          saved={editing.saved}
          hints={{
            location: draft.objects[editing.index]?.location ?? draft.topics[0],
            cdc,
            encoding: draft.encoding,
          }}
          onSaved={({ name }) => bind(editing.index, name)}
          onClose={() => setEditing(undefined)}
        />
      )}
    </Card>
  );
}
