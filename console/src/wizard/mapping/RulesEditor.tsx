import { Card, Radio, Select } from 'antd';
import { Field } from '../../components/Field';
import { labelledOptions } from '../../components/options';
import { TextInput } from '../../components/TextInput';
import { commonText } from '../../i18n/common';
import { useText } from '../../i18n/language';
import { useWizard } from '../context';
import type { NameRule, Rules } from '../model/draft';
import { listsColumns } from '../model/names';
import { letterCases, mappingText } from './text';

const TEXTS = ['prefix', 'suffix', 'find', 'replacement'] as const;

export function RulesEditor() {
  const text = useText(mappingText);
  const {
    draft: { rules },
    update,
    targetHasSchemas,
    errorAt,
  } = useWizard();
  const change = (changes: Partial<Rules>) => update({ rules: { ...rules, ...changes } });
  return (
    <Card size="small" title={text.rules}>
      <div className="fields">
        <TableKindField />
        {targetHasSchemas && (
          <Field label={text.schema}>
            <TextInput
              placeholder={text.sourceSchema}
              value={rules.schema}
              onChange={(schema) => change({ schema: schema.trim() })}
            />
          </Field>
        )}
      </div>
      <div className="stack tight">
        <RuleRow title={text.tableNames} rule={rules.tables} onChange={(tables) => change({ tables })} />
        {errorAt('tableName') && (
          <div role="alert" className="danger">
            {errorAt('tableName')}
          </div>
        )}
        <RuleRow title={text.columnNames} rule={rules.columns} onChange={(columns) => change({ columns })} />
        {listsColumns(rules.columns) && <div className="muted">{text.listsColumns}</div>}
      </div>
    </Card>
  );
}

export function TableKindField() {
  const text = useText(mappingText);
  const {
    draft: { rules },
    update,
  } = useWizard();
  const options = [
    { value: false, label: text.newTable },
    { value: true, label: text.existingTable },
  ];
  return (
    <Field label={text.tableKind}>
      <Radio.Group
        options={options}
        value={rules.existing}
        onChange={(event) => update({ rules: { ...rules, existing: event.target.value as boolean } })}
      />
    </Field>
  );
}

function RuleRow({ title, rule, onChange }: { title: string; rule: NameRule; onChange: (rule: NameRule) => void }) {
  const common = useText(commonText);
  const text = useText(mappingText);
  const cases = labelledOptions(useText(letterCases));
  return (
    <div className="rule">
      <span>{title}</span>
      <Select
        aria-label={common.of(title, text.letterCase)}
        prefix={<span className="muted">{text.letterCase}</span>}
        options={cases}
        value={rule.letterCase}
        onChange={(letterCase) => onChange({ ...rule, letterCase })}
      />
      {TEXTS.map((part) => (
        <TextInput
          key={part}
          aria-label={common.of(title, text[part])}
          prefix={<span className="muted">{text[part]}</span>}
          value={rule[part]}
          onChange={(value) => onChange({ ...rule, [part]: value })}
        />
      ))}
    </div>
  );
}
