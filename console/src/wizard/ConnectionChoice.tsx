import { useMutation } from '@tanstack/react-query';
import { Button, Drawer, Select } from 'antd';
import { useState } from 'react';
import { api } from '../api/client';
import { problemOf } from '../api/problem';
import { useConnections } from '../api/queries';
import type { Connection, Usage } from '../api/types';
import { Field } from '../components/Field';
import { ProblemAlert } from '../components/ProblemAlert';
import { useText } from '../i18n/language';
import { NewConnectionForm } from '../sources/ConnectionForm';
import { addressOf, usePlugins } from '../sources/kinds';
import { TestResult } from '../sources/TestResult';
import { kindNames, sourceText } from '../sources/text';
import { useWizard } from './context';
import { wizardText } from './text';

type Side = 'source' | 'target';

/** Chooses the task's source or target, or adds one without leaving the wizard. */
export function ConnectionChoice({
  side,
  usages,
  onChoose,
}: {
  side: Side;
  usages: Usage[];
  onChoose: (connection: Connection) => void;
}) {
  const text = useText(wizardText);
  const addSource = useText(sourceText).add;
  const names = useText(kindNames);
  const { [side]: chosen, errorAt } = useWizard();
  const pluginsOf = usePlugins();
  const connections = useConnections();
  const [adding, setAdding] = useState(false);
  const addLabel = side === 'source' ? addSource : text.addTarget;
  const options = connections.data
    ?.filter(({ kind }) => usages.some((usage) => pluginsOf(kind)[usage]))
    .map((connection) => ({
      value: connection.id,
      label: `${connection.name} · ${names[connection.kind]}`,
      connection,
    }));
  const hint = (
    <div className="inline">
      <code className="grow ellipsis">{chosen && addressOf(chosen)}</code>
      <Button type="link" size="small" onClick={() => setAdding(true)}>
        {addLabel}
      </Button>
    </div>
  );
  return (
    <>
      <Field label={text[side]} hint={hint} error={errorAt(side) ?? connections.error?.message}>
        <Select
          data-testid={side}
          showSearch={{ optionFilterProp: 'label' }}
          loading={connections.isPending}
          options={options}
          value={chosen?.id}
          onSelect={(id, { connection }) => id !== chosen?.id && onChoose(connection)}
        />
      </Field>
      <Drawer
        open={adding}
        destroyOnHidden
        size={640}
        title={addLabel}
        mask={{ closable: false }}
        onClose={() => setAdding(false)}
      >
        <NewConnectionForm
          usages={usages}
          onSaved={(connection) => {
            setAdding(false);
            onChoose(connection);
          }}
        />
      </Drawer>
    </>
  );
}

/** The test that must pass before the next step. */
export function ConnectionGate({ side, usage }: { side: Side; usage: Usage }) {
  const connection = useWizard()[side];
  // The key drops a result, and a test under way, once they are about something else.
  return connection && <Gate key={`${connection.id} ${usage}`} side={side} usage={usage} connection={connection} />;
}

function Gate({ side, usage, connection }: { side: Side; usage: Usage; connection: Connection }) {
  const text = useText(wizardText);
  const label = useText(sourceText).test;
  const { draft, update } = useWizard();
  const testing = useMutation({ mutationFn: () => api.testConnection(connection, usage) });
  const tested = draft[side]?.tested;
  const test = () =>
    testing.mutate(undefined, {
      onSettled: (result) => update((current) => ({ [side]: { ...current[side], tested: result?.ok } })),
    });
  return (
    <div className="stack">
      <div className="inline">
        <Button type={tested ? 'default' : 'primary'} loading={testing.isPending} onClick={test}>
          {label}
        </Button>
        {tested && testing.isIdle && <span className="muted">{text.testedBefore}</span>}
      </div>
      {testing.error && <ProblemAlert problem={problemOf(testing.error)} />}
      {testing.data && <TestResult test={testing.data} />}
    </div>
  );
}
