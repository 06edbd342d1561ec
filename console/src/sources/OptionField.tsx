import { DeleteOutlined } from '@ant-design/icons';
import { Button, Form, Input, InputNumber, Select, Switch } from 'antd';
import { useState } from 'react';
import type { KindField, Options } from '../api/types';
import { plainOptions } from '../components/options';
import { TextInput } from '../components/TextInput';
import { commonText } from '../i18n/common';
import { lookUp, useText } from '../i18n/language';
import { fieldHints, fieldLabels, sourceText } from './text';

/** One option of a data source, as the server describes it. `stored` says that it has a saved value. */
export function OptionField({ field, stored }: { field: KindField; stored: boolean }) {
  const text = useText(sourceText);
  const label = lookUp(useText(fieldLabels), field.name) ?? field.name;
  const hint = lookUp(useText(fieldHints), field.name) ?? field.description;
  return (
    <Form.Item
      name={['options', field.name]}
      label={label}
      extra={stored && field.type === 'secret' ? text.secretKept : hint}
      rules={[{ required: field.required && field.type !== 'boolean' }]}
    >
      {controlOf(field)}
    </Form.Item>
  );
}

function controlOf({ type, choices, example }: KindField) {
  const placeholder = example ?? undefined;
  switch (type) {
    case 'string':
      return <Input placeholder={placeholder} autoComplete="off" spellCheck={false} />;
    case 'secret':
      return <Input.Password autoComplete="new-password" />;
    case 'integer':
      return <InputNumber precision={0} placeholder={placeholder} />;
    case 'boolean':
      return <Switch />;
    case 'choice':
      return <Select allowClear options={plainOptions(choices)} placeholder={placeholder} />;
    case 'map':
      return <MapInput />;
  }
}

type Entry = [name: string, value: string];

function MapInput({ value, onChange }: { value?: Options; onChange?: (value?: Options) => void }) {
  const common = useText(commonText);
  const text = useText(sourceText);
  // A list, because a row being typed may have no name yet, or that of another.
  const [entries, setEntries] = useState(() =>
    Object.entries(value ?? {}).map(([name, held]): Entry => [name, String(held)]),
  );
  function change(changed: Entry[]) {
    setEntries(changed);
    const named = changed.filter(([name]) => name);
    onChange?.(named.length > 0 ? Object.fromEntries(named) : undefined);
  }
  return (
    <div className="stack tight">
      {entries.map(([name, held], index) => (
        <div className="inline" key={index}>
          <TextInput
            aria-label={text.entryName}
            placeholder={text.entryName}
            value={name}
            onChange={(typed) => change(entries.with(index, [typed.trim(), held]))}
          />
          <TextInput
            aria-label={text.entryValue}
            placeholder={text.entryValue}
            value={held}
            onChange={(typed) => change(entries.with(index, [name, typed]))}
          />
          <Button
            type="text"
            aria-label={common.of(common.remove, name)}
            icon={<DeleteOutlined />}
            onClick={() => change(entries.toSpliced(index, 1))}
          />
        </div>
      ))}
      <div>
        <Button size="small" onClick={() => change([...entries, ['', '']])}>
          {text.addEntry}
        </Button>
      </div>
    </div>
  );
}
