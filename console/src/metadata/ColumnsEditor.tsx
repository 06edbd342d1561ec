import { DeleteOutlined } from '@ant-design/icons';
import { AutoComplete, Button, Checkbox, Select } from 'antd';
import type { MetadataColumn, MetadataDraft } from '../api/types';
import { labelledOptions, plainOptions } from '../components/options';
import { TextInput } from '../components/TextInput';
import { VirtualTable } from '../components/VirtualTable';
import { commonText } from '../i18n/common';
import { useText } from '../i18n/language';
import { encodings, metadataText } from './text';

const TYPES =
  'string boolean tinyint smallint int bigint float double decimal(18,2) numeric date time timestamp timestamp_tz bytes json';
const TYPE_OPTIONS = plainOptions(TYPES.split(' '));

interface Props {
  metadata: MetadataDraft;
  error?: string;
  isAtFault: (pointer: string) => boolean;
  onChange: (changes: Partial<MetadataDraft>) => void;
}

export function ColumnsEditor({ metadata: { format, columns, key }, error, isAtFault, onChange }: Props) {
  const common = useText(commonText);
  const text = useText(metadataText);
  const encodingOptions = labelledOptions(useText(encodings));
  const isJson = format === 'json';

  function edit(index: number, column: MetadataColumn) {
    const oldName = columns[index]?.name;
    onChange({ columns: columns.with(index, column), key: key.map((part) => (part === oldName ? column.name : part)) });
  }
  const cell = (label: string, index: number, member: keyof MetadataColumn) => ({
    className: 'fill',
    'aria-label': common.of(label, String(index + 1)),
    status: isAtFault(`/columns/${index}/${member}`) ? ('error' as const) : undefined,
  });
  return (
    <section className="stack tight">
      <h3>{text.columns}</h3>
      <VirtualTable
        label={text.columns}
        rows={columns}
        rowKey={(_, index) => index}
        empty={text.noColumns}
        columns={[
          {
            title: text.columnName,
            render: (column, index) => (
              <TextInput
                {...cell(text.columnName, index, 'name')}
                value={column.name}
                onChange={(name) => edit(index, { ...column, name })}
              />
            ),
          },
          {
            title: common.type,
            width: '170px',
            render: (column, index) => (
              <AutoComplete
                {...cell(common.type, index, 'type')}
                options={TYPE_OPTIONS}
                value={column.type}
                onChange={(type) => edit(index, { ...column, type })}
              />
            ),
          },
          isJson && {
            title: text.path,
            render: (column, index) => (
              <TextInput
                {...cell(text.path, index, 'path')}
                placeholder={`/${column.name}`}
                value={column.path}
                onChange={(path) => edit(index, { ...column, path })}
              />
            ),
          },
          isJson && {
            title: text.encodedAs,
            width: '190px',
            render: (column, index) => (
              <Select
                {...cell(text.encodedAs, index, 'encoded_as')}
                allowClear
                options={encodingOptions}
                value={column.encoded_as}
                onChange={(encoded_as) => edit(index, { ...column, encoded_as })}
              />
            ),
          },
          {
            title: common.key,
            width: '52px',
            render: ({ name }) => (
              <Checkbox
                aria-label={common.of(common.key, name)}
                disabled={!name}
                checked={key.includes(name)}
                onChange={(event) =>
                  onChange({ key: event.target.checked ? [...key, name] : key.filter((part) => part !== name) })
                }
              />
            ),
          },
          {
            title: '',
            width: '46px',
            render: ({ name }, index) => (
              <Button
                type="text"
                icon={<DeleteOutlined />}
                aria-label={common.of(common.remove, name)}
                onClick={() => onChange({ columns: columns.toSpliced(index, 1) })}
              />
            ),
          },
        ]}
      />
      {error && (
        <div role="alert" className="danger">
          {error}
        </div>
      )}
      <div className="inline">
        <Button onClick={() => onChange({ columns: [...columns, { name: '', type: 'string' }] })}>
          {text.addColumn}
        </Button>
        {isJson && <span className="muted">{text.pathHint}</span>}
      </div>
    </section>
  );
}
