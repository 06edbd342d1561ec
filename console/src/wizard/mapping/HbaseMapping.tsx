import { Card, Select } from 'antd';
import type { ReactNode } from 'react';
import { problemOf } from '../../api/problem';
import { Field } from '../../components/Field';
import { plainOptions } from '../../components/options';
import { ProblemAlert } from '../../components/ProblemAlert';
import { TextInput } from '../../components/TextInput';
import { VirtualTable } from '../../components/VirtualTable';
import { commonText } from '../../i18n/common';
import { lookUp, useText } from '../../i18n/language';
import { useWizard } from '../context';
import { OTHER_COLUMNS, SOURCE_KEY, type HbaseLayout, type SourceObject } from '../model/draft';
import { TableKindField } from './RulesEditor';
import { mappingText } from './text';
import { useShape } from './useShape';

/** Where the sink puts a column that no entry covers. */
const LAST_RESORT_FAMILY = 'value';

/** The sink has one layout for all tables. `object` is the one whose columns are on show. */
export function HbaseMapping({ object, chooser }: { object: SourceObject; chooser: ReactNode }) {
  const common = useText(commonText);
  const text = useText(mappingText);
  const {
    draft: { hbase },
    update,
    errorAt,
  } = useWizard();
  const shape = useShape(object);
  const change = (changes: Partial<HbaseLayout>) => update({ hbase: { ...hbase, ...changes } });
  const setFamily = (column: string, family: string) =>
    change({ families: { ...hbase.families, [column]: family.trim() } });
  const rowKey = hbase.rowKey.flatMap((part) => (part === SOURCE_KEY ? shape.key : part));
  const keyOptions = [
    { value: SOURCE_KEY, label: text.eachKey },
    ...plainOptions(shape.columns.map(({ name }) => name)),
  ];
  // Naming a column takes the place of the default, and the other way round.
  const setRowKey = (parts: string[]) =>
    change({ rowKey: parts.at(-1) === SOURCE_KEY ? [SOURCE_KEY] : parts.filter((part) => part !== SOURCE_KEY) });
  return (
    <div className="halves">
      <Card size="small" title={text.hbase}>
        <div className="fields">
          <Field label={text.hbaseTable} hint={text.hbaseTableHint} error={errorAt('tableName')}>
            <TextInput value={hbase.table} onChange={(table) => change({ table })} />
          </Field>
          <TableKindField />
          <Field label={text.rowKey} hint={text.rowKeyHint} error={errorAt('rowKey')}>
            <Select mode="multiple" options={keyOptions} value={hbase.rowKey} onChange={setRowKey} />
          </Field>
          <Field label={text.delimiter} hint={text.delimiterHint}>
            <TextInput
              value={hbase.delimiter}
              onChange={(delimiter) => change({ delimiter: delimiter || undefined })}
            />
          </Field>
          <Field label={text.defaultFamily} error={errorAt('families')}>
            <TextInput
              placeholder={LAST_RESORT_FAMILY}
              value={hbase.families[OTHER_COLUMNS]}
              onChange={(family) => setFamily(OTHER_COLUMNS, family)}
            />
          </Field>
        </div>
      </Card>
      <Card size="small" title={text.families} extra={chooser}>
        <div className="stack tight">
          {shape.error && <ProblemAlert problem={problemOf(shape.error)} />}
          <VirtualTable
            label={text.families}
            rows={shape.columns}
            rowKey={({ name }) => name}
            visibleRows={7}
            columns={[
              { title: text.sourceColumn, render: ({ name }) => name },
              { title: text.sourceType, render: ({ type }) => type },
              {
                title: text.family,
                render: ({ name }) =>
                  rowKey.includes(name) ? (
                    <span className="muted">{text.inRowKey}</span>
                  ) : (
                    <TextInput
                      aria-label={common.of(text.family, name)}
                      placeholder={hbase.families[OTHER_COLUMNS] || LAST_RESORT_FAMILY}
                      value={lookUp(hbase.families, name)}
                      onChange={(family) => setFamily(name, family)}
                    />
                  ),
              },
            ]}
          />
          <div className="muted">{text.familiesHint}</div>
        </div>
      </Card>
    </div>
  );
}
