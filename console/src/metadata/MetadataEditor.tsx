import { useMutation } from '@tanstack/react-query';
import { Button, Checkbox, Drawer, Input, Radio, Select } from 'antd';
import { useMemo, useState } from 'react';
import { api } from '../api/client';
import { liesAt, lineOf, problemOf } from '../api/problem';
import { refresh, useCdcPresets } from '../api/queries';
import type { Connection, Metadata, MetadataDraft, Sample, Template } from '../api/types';
import { Field } from '../components/Field';
import { labelledOptions } from '../components/options';
import { ProblemAlert } from '../components/ProblemAlert';
import { TextInput } from '../components/TextInput';
import { cdcFormats, commonText } from '../i18n/common';
import { useText } from '../i18n/language';
import { ColumnsEditor } from './ColumnsEditor';
import { ParsedRows } from './ParsedRows';
import { hasCompleteColumns, readDelimiter, showDelimiter, splitRecords, tidied } from './records';
import { SampleTaker } from './SampleTaker';
import { metadataText } from './text';

/** What the task being made already knows about the records. */
export interface RecordHints {
  location?: string;

  encoding?: string;
  cdc?: Template;
}

interface Props {
  connection: Connection;
  saved?: Metadata;
  hints?: RecordHints;
  onSaved?: (metadata: Metadata) => void;
  onClose: () => void;
}

const FIELDS = ['/name', '/delimiter', '/columns', '/key'];
const FORMATS = labelledOptions({ csv: 'CSV', json: 'JSON' });

export function MetadataEditor({ connection, saved, hints = {}, onSaved, onClose }: Props) {
  const common = useText(commonText);
  const text = useText(metadataText);
  const formatNames = useText(cdcFormats);
  const presets = useCdcPresets().data;
  const isKafka = connection.kind === 'kafka';
  const likelyFormat = isKafka || /\.(nd)?json/i.test(hints.location ?? '') ? 'json' : 'csv';
  const [edited, setEdited] = useState<MetadataDraft>(
    saved ?? { name: '', format: likelyFormat, delimiter: ',', columns: [], key: [] },
  );
  const [sampleText, setSampleText] = useState('');
  const [header, setHeader] = useState(!isKafka);
  const [envelope, setEnvelope] = useState(hints.cdc ? 'task' : 'plain');
  const [attempted, setAttempted] = useState(false);

  const isCsv = edited.format === 'csv';
  const draft = useMemo(() => tidied(edited), [edited]);
  const cdc = envelope === 'task' ? hints.cdc : presets?.find(({ format }) => format === envelope)?.template;
  const sample = useMemo<Sample>(
    () => ({
      records: splitRecords(sampleText, isCsv ? 'csv' : 'json'),
      header: isCsv && header,
      cdc: isCsv ? undefined : cdc,
    }),
    [sampleText, isCsv, header, cdc],
  );

  const saving = useMutation({
    mutationFn: () => api.saveMetadata(connection.id, saved?.id, draft),
    onSuccess(metadata) {
      refresh();
      onSaved?.(metadata);
      onClose();
    },
  });
  function change(changes: Partial<MetadataDraft>) {
    saving.reset();
    setEdited((current) => ({ ...current, ...changes }));
  }
  const inferring = useMutation({
    mutationFn: () => api.infer(draft, sample),
    onSuccess: ({ columns, table }) => change({ columns, ...(table && !edited.name && { name: table }) }),
  });

  const problem = saving.error && problemOf(saving.error);
  const gaps: Record<string, string | false> = {
    '/name': !draft.name && common.required,
    '/delimiter': isCsv && !draft.delimiter && common.required,
    '/columns': !hasCompleteColumns(draft) && text.columnsNeeded,
  };
  const errorAt = (pointer: string) =>
    problem && liesAt(problem, pointer) ? lineOf(problem) : (attempted && gaps[pointer]) || undefined;
  function save() {
    setAttempted(true);
    if (!Object.values(gaps).some(Boolean)) saving.mutate();
  }

  const envelopes = [
    { value: 'plain', label: text.plainRecords },
    ...(hints.cdc ? [{ value: 'task', label: text.taskTemplate }] : []),
    ...(presets ?? []).map(({ format }) => ({ value: format, label: `CDC · ${formatNames[format]}` })),
  ];
  const footer = (
    <div className="stack tight">
      {problem && !FIELDS.some((pointer) => liesAt(problem, pointer)) && <ProblemAlert problem={problem} />}
      <div className="toolbar">
        <Button type="primary" loading={saving.isPending} onClick={save}>
          {common.save}
        </Button>
        <Button onClick={onClose}>{common.cancel}</Button>
      </div>
    </div>
  );
  return (
    <Drawer
      open
      size={960}
      title={saved?.name ?? text.add}
      footer={footer}
      mask={{ closable: false }}
      keyboard={false}
      onClose={onClose}
    >
      <div className="fields">
        <Field label={common.name} hint={isKafka && text.nameHint} error={errorAt('/name')}>
          <TextInput value={edited.name} onChange={(name) => change({ name })} />
        </Field>
        <Field label={text.format}>
          <Radio.Group
            value={edited.format}
            options={FORMATS}
            onChange={(event) => change({ format: event.target.value as MetadataDraft['format'] })}
          />
        </Field>
        {isCsv && (
          <Field label={text.delimiter} hint={text.delimiterHint} error={errorAt('/delimiter')}>
            <TextInput
              value={showDelimiter(edited.delimiter ?? '')}
              onChange={(shown) => change({ delimiter: readDelimiter(shown) })}
            />
          </Field>
        )}
        {!isCsv && isKafka && (
          <Field label={text.envelope}>
            <Select value={envelope} options={envelopes} onChange={setEnvelope} />
          </Field>
        )}
      </div>
      <div className="stack">
        <section className="stack tight">
          <h3>{text.sample}</h3>
          <SampleTaker
            connection={connection}
            initial={hints.location}
            encoding={hints.encoding}
            onTaken={(records) => setSampleText(records.join('\n'))}
          />
          <Input.TextArea
            className="mono"
            rows={5}
            wrap="off"
            spellCheck={false}
            aria-label={text.sample}
            placeholder={text.sampleHint}
            value={sampleText}
            onChange={(event) => setSampleText(event.target.value)}
          />
          <div className="toolbar">
            <Button
              disabled={sample.records.length === 0}
              loading={inferring.isPending}
              onClick={() => inferring.mutate()}
            >
              {text.infer}
            </Button>
            {isCsv && (
              <Checkbox checked={header} onChange={(event) => setHeader(event.target.checked)}>
                {text.header}
              </Checkbox>
            )}
          </div>
          {inferring.error && <ProblemAlert problem={problemOf(inferring.error)} />}
        </section>
        <ColumnsEditor
          metadata={edited}
          error={errorAt('/columns') ?? errorAt('/key')}
          isAtFault={(pointer) => !!problem && liesAt(problem, pointer)}
          onChange={change}
        />
        <ParsedRows metadata={draft} sample={sample} />
      </div>
    </Drawer>
  );
}
