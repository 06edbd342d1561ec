import { Button, Form, Input, Radio } from 'antd';
import { useState } from 'react';
import { api } from '../api/client';
import { queryClient, REMOTE, useIsAdmin, useKinds } from '../api/queries';
import type { Connection, ConnectionDraft, KindInfo, Options, Usage } from '../api/types';
import { Field } from '../components/Field';
import { Loaded } from '../components/Loaded';
import { ProblemAlert } from '../components/ProblemAlert';
import { useSubmit } from '../components/useSubmit';
import { commonText } from '../i18n/common';
import { useText } from '../i18n/language';
import { OptionField } from './OptionField';
import { TestResult } from './TestResult';
import { kindNames, sourceText } from './text';

type OnSaved = (connection: Connection) => void;

/** `usages` narrows the kinds on offer to those that have one of them. */
export function NewConnectionForm({ usages, onSaved }: { usages?: Usage[]; onSaved: OnSaved }) {
  const common = useText(commonText);
  const names = useText(kindNames);
  const [kind, setKind] = useState<string>();
  return (
    <Loaded query={useKinds()}>
      {(kinds) => {
        const offered = kinds.filter(({ plugins }) => usages?.some((usage) => plugins[usage]) ?? true);
        const info = offered.find((offer) => offer.kind === kind);
        return (
          <>
            <Field label={common.type}>
              <Radio.Group
                className="kinds"
                value={kind}
                onChange={(event) => setKind(event.target.value as string)}
                options={offered.map((offer) => ({ value: offer.kind, label: names[offer.kind] }))}
              />
            </Field>
            {info && <ConnectionForm key={info.kind} info={info} onSaved={onSaved} />}
          </>
        );
      }}
    </Loaded>
  );
}

type Values = { name: string; options?: Options };

export function ConnectionForm({ info, saved, onSaved }: { info: KindInfo; saved?: Connection; onSaved: OnSaved }) {
  const common = useText(commonText);
  const text = useText(sourceText);
  const isAdmin = useIsAdmin();
  const [form] = Form.useForm<Values>();

  function draftOf({ name, options }: Values): ConnectionDraft {
    // An imported data source may have options that the form has no field for.
    const entries = Object.entries({ ...saved?.options, ...options });
    return {
      name,
      kind: info.kind,
      options: Object.fromEntries(entries.filter(([, held]) => held != null && held !== '')),
    };
  }
  const saving = useSubmit(form, async (values) => {
    const connection = await api.saveConnection(saved?.id, draftOf(values));
    queryClient.removeQueries({ queryKey: [REMOTE, connection.id] });
    // Whoever is told of the data source looks it up in this list.
    await queryClient.fetchQuery({ queryKey: ['connections'], queryFn: api.connections });
    onSaved(connection);
  });
  const testing = useSubmit(form, (values) => api.testConnection({ id: saved?.id, ...draftOf(values) }));
  // The form itself shows what keeps it from being tested.
  const test = () =>
    form.validateFields([['options']], { recursive: true }).then(
      () => testing.submit(form.getFieldsValue()),
      () => undefined,
    );

  return (
    <Form
      form={form}
      name="connection"
      layout="vertical"
      disabled={!isAdmin}
      initialValues={saved}
      onValuesChange={testing.reset}
      onFinish={saving.submit}
    >
      <Form.Item name="name" label={common.name} rules={[{ required: true }]}>
        <Input autoComplete="off" />
      </Form.Item>
      {info.fields.map((field) => (
        <OptionField key={field.name} field={field} stored={saved?.options[field.name] != null} />
      ))}
      {isAdmin && (
        <div className="stack">
          <div className="toolbar">
            <Button type="primary" htmlType="submit" loading={saving.pending}>
              {common.save}
            </Button>
            <Button loading={testing.pending} onClick={test}>
              {text.test}
            </Button>
          </div>
          {saving.problem && <ProblemAlert problem={saving.problem} />}
          {testing.problem && <ProblemAlert problem={testing.problem} />}
          {testing.answer && <TestResult test={testing.answer} />}
        </div>
      )}
    </Form>
  );
}
