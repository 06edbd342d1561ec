import { Card, Checkbox, Collapse, Select } from 'antd';
import { useCdcPresets } from '../../api/queries';
import type { Template } from '../../api/types';
import { Field } from '../../components/Field';
import { Loaded } from '../../components/Loaded';
import { labelledOptions, plainOptions } from '../../components/options';
import { TextInput } from '../../components/TextInput';
import { cdcFormats } from '../../i18n/common';
import { useText } from '../../i18n/language';
import { useWizard } from '../context';
import { templateText } from './text';
import { useCdcTemplate } from './useCdcTemplate';

const OPERATIONS = ['insert', 'update', 'delete', 'truncate', 'ignore'] as const;
const RARE_TEXTS = ['columns_path', 'payload_path', 'schema_path', 'unavailable_value'] as const;

export function CdcTemplateEditor() {
  const text = useText(templateText);
  const formats = labelledOptions(useText(cdcFormats));
  const { draft, update, errorAt } = useWizard();
  const template = useCdcTemplate();
  return (
    <Card title={text.title}>
      <Loaded query={useCdcPresets()}>
        {() => (
          <Field label={text.title} hint={text.hint} error={errorAt('cdcTemplate')}>
            <Select
              options={formats}
              value={draft.cdcFormat}
              onChange={(cdcFormat) =>
                update({ cdcFormat, cdcTemplate: cdcFormat === 'custom_json' ? template : undefined })
              }
            />
          </Field>
        )}
      </Loaded>
      {template && (
        <TemplateFields
          template={template}
          onChange={(changes) => update({ cdcFormat: 'custom_json', cdcTemplate: { ...template, ...changes } })}
        />
      )}
    </Card>
  );
}

function TemplateFields({
  template,
  onChange,
}: {
  template: Template;
  onChange: (changes: Partial<Template>) => void;
}) {
  const text = useText(templateText);
  const textField = (member: 'op_path' | 'after_path' | 'before_path' | (typeof RARE_TEXTS)[number]) => (
    <Field key={member} label={text[member]}>
      <TextInput
        value={template[member]}
        onChange={(value) => onChange({ [member]: value || (member === 'op_path' ? '' : null) })}
      />
    </Field>
  );
  const choiceField = (member: 'delete_image' | 'binary', choices: string[]) => (
    <Field label={text[member]}>
      <Select
        allowClear
        options={plainOptions(choices)}
        value={template[member]}
        onChange={(value) => onChange({ [member]: value })}
      />
    </Field>
  );
  const rare = (
    <div className="fields">
      {RARE_TEXTS.map(textField)}
      {choiceField('delete_image', ['before', 'after'])}
      {choiceField('binary', ['base64', 'latin1', 'hex'])}
      <Field label={text.ignore_paths}>
        <ListInput value={template.ignore_paths ?? []} onChange={(ignore_paths) => onChange({ ignore_paths })} />
      </Field>
      <Checkbox
        checked={template.epoch_millis ?? false}
        onChange={(event) => onChange({ epoch_millis: event.target.checked })}
      >
        {text.epoch_millis}
      </Checkbox>
    </div>
  );
  return (
    <>
      <div className="fields">
        {textField('op_path')}
        <Field label={text.table_paths} hint={text.tablePathsHint}>
          <ListInput value={template.table_paths} onChange={(table_paths) => onChange({ table_paths })} />
        </Field>
        {textField('after_path')}
        {textField('before_path')}
      </div>
      <div className="stack tight">
        <h3>{text.operations}</h3>
        <div className="fields">
          {OPERATIONS.map((operation) => (
            <Field key={operation} label={operation === 'ignore' ? text.ignore : operation.toUpperCase()}>
              <ListInput
                value={template.op_values[operation]}
                onChange={(values) => onChange({ op_values: { ...template.op_values, [operation]: values } })}
              />
            </Field>
          ))}
        </div>
      </div>
      <Collapse size="small" items={[{ key: 'more', label: text.more, children: rare }]} />
    </>
  );
}

function ListInput(props: { id?: string; value: string[]; onChange: (values: string[]) => void }) {
  return <Select {...props} mode="tags" open={false} suffixIcon={null} tokenSeparators={[',']} />;
}
