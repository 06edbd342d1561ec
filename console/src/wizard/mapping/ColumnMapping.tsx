import { Alert, AutoComplete, Button, Checkbox, Drawer } from 'antd';
import { problemOf } from '../../api/problem';
import { useColumns } from '../../api/queries';
import { plainOptions } from '../../components/options';
import { ProblemAlert } from '../../components/ProblemAlert';
import { VirtualTable } from '../../components/VirtualTable';
import { commonText } from '../../i18n/common';
import { useText } from '../../i18n/language';
import { useWizard } from '../context';
import { followsChanges, type ColumnChoice, type Mapping, type SourceObject } from '../model/draft';
import { lacksKey } from '../model/faults';
import { applyRule, targetOf } from '../model/names';
import { reasons } from '../text';
import { PlanPreview, usePlan } from './PlanPreview';
import { mappingText } from './text';
import { BY_RULES, useChangeMappings, useTargetTables } from './useMappings';
import { useShape } from './useShape';

const SQL_TYPES = plainOptions([
  'text',
  'varchar(255)',
  'boolean',
  'smallint',
  'integer',
  'bigint',
  'numeric(18,2)',
  'double precision',
  'date',
  'time',
  'timestamp',
  'timestamptz',
]);

export function ColumnMapping({ object, onClose }: { object: SourceObject; onClose: () => void }) {
  const common = useText(commonText);
  const text = useText(mappingText);
  const reason = useText(reasons);
  const { draft, metadata, targetHasSchemas } = useWizard();
  const changeMappings = useChangeMappings();
  const shape = useShape(object);
  const plan = usePlan(object).data?.[0];
  const { mapping = {} } = object;
  const target = targetOf(draft.rules, object, targetHasSchemas);
  const existingName = useTargetTables()?.get(plan?.table ?? target);
  const existingColumns = useColumns(existingName === undefined ? undefined : draft.target?.connection, [
    existingName ?? '',
  ]).data?.[0]?.columns;
  const targetOptions = plainOptions(existingColumns?.map(({ name }) => name) ?? []);

  const change = (changes: Mapping) => changeMappings(({ name }) => name === object.name, changes);
  const choices = new Map(mapping.columns?.map((choice) => [choice.source, choice]));
  // A saved key is in the target's letter case.
  const sourceName = (part: string) =>
    (
      shape.columns.find(({ name }) => name === part) ??
      shape.columns.find(({ name }) => name.toLowerCase() === part.toLowerCase())
    )?.name ?? part;
  const existingKey = plan?.exists
    ? plan.columns.filter(({ name }) => plan.key.includes(name)).map(({ source }) => source)
    : undefined;
  const key = (mapping.key ?? existingKey ?? shape.key).map(sourceName);

  function choose(source: string, changes: Partial<ColumnChoice>) {
    change({ columns: [...new Map(choices).set(source, { ...choices.get(source), source, ...changes }).values()] });
  }
  const without = (name: string) => key.filter((part) => part !== name);
  const nameCell = (name: string, member: 'target' | 'type', placeholder: string | undefined) => (
    <AutoComplete
      className="fill default-shown"
      allowClear
      aria-label={common.of(member === 'target' ? text.targetColumn : text.targetType, name)}
      disabled={choices.get(name)?.skip}
      options={member === 'target' ? targetOptions : SQL_TYPES}
      showSearch={{ filterOption: true }}
      placeholder={placeholder}
      value={choices.get(name)?.[member] ?? ''}
      onChange={(value?: string) => choose(name, { [member]: value || undefined })}
    />
  );
  const footer = (
    <div className="toolbar">
      <Button type="primary" onClick={onClose}>
        {text.done}
      </Button>
      <Button onClick={() => change(BY_RULES)}>{text.reset}</Button>
    </div>
  );
  return (
    <Drawer
      open
      size={1000}
      title={common.of(text.columns, `${object.name} → ${target}`)}
      loading={shape.isLoading}
      footer={footer}
      onClose={onClose}
    >
      <div className="stack">
        {shape.error && <ProblemAlert problem={problemOf(shape.error)} />}
        <VirtualTable
          label={text.columns}
          rows={shape.columns}
          rowKey={({ name }) => name}
          columns={[
            { title: text.sourceColumn, render: ({ name }) => name },
            { title: text.sourceType, width: '140px', render: ({ type }) => type },
            {
              title: text.targetColumn,
              render: ({ name }) => nameCell(name, 'target', applyRule(draft.rules.columns, name)),
            },
            {
              title: text.targetType,
              render: ({ name }) => nameCell(name, 'type', plan?.columns.find(({ source }) => source === name)?.type),
            },
            {
              title: common.key,
              width: '52px',
              render: ({ name }) => (
                <Checkbox
                  aria-label={common.of(common.key, name)}
                  disabled={choices.get(name)?.skip}
                  checked={key.includes(name)}
                  onChange={(event) => change({ key: event.target.checked ? [...key, name] : without(name) })}
                />
              ),
            },
            {
              title: text.skip,
              width: '52px',
              render: ({ name }) => (
                <Checkbox
                  aria-label={common.of(text.skip, name)}
                  disabled={key.includes(name) && !choices.get(name)?.skip}
                  checked={choices.get(name)?.skip}
                  onChange={(event) => choose(name, { skip: event.target.checked })}
                />
              ),
            },
          ]}
        />
        {!followsChanges(draft) && (
          <Checkbox
            checked={mapping.key?.length === 0}
            onChange={(event) => change({ key: event.target.checked ? [] : undefined })}
          >
            {text.appendChoice}
          </Checkbox>
        )}
        {lacksKey(draft, object, metadata) && (
          <Alert type="warning" showIcon title={followsChanges(draft) ? reason.key : reason.keyOrAppend} />
        )}
        <PlanPreview object={object} />
      </div>
    </Drawer>
  );
}
