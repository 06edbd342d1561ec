import { App, Card, Radio } from 'antd';
import type { Connection } from '../../api/types';
import { Field } from '../../components/Field';
import { TextInput } from '../../components/TextInput';
import { useText } from '../../i18n/language';
import { usePlugins } from '../../sources/kinds';
import { ConnectionChoice, ConnectionGate } from '../ConnectionChoice';
import { useWizard } from '../context';
import { isStreaming, KINDS, withSource, type WizardKind } from '../model/draft';
import { wizardText } from '../text';
import { AdvancedSettings } from './AdvancedSettings';
import { CdcTemplateEditor } from './CdcTemplateEditor';
import { ScheduleEditor } from './ScheduleEditor';
import { modeHints, modeNames, sourceStepText } from './text';

export function SourceStep() {
  const text = useText(sourceStepText);
  const { confirmReset, resetDetail } = useText(wizardText);
  const names = useText(modeNames);
  const hints = useText(modeHints);
  const { draft, update, source, errorAt } = useWizard();
  const { modal } = App.useApp();
  const pluginsOf = usePlugins();
  const kindsOf = ({ kind }: Connection) =>
    (Object.keys(KINDS) as WizardKind[]).filter((mode) => pluginsOf(kind)[KINDS[mode].usage]);

  function choose(connection: Connection, wanted = draft.kind) {
    const kinds = kindsOf(connection);
    const kind = kinds.find((candidate) => candidate === wanted) ?? kinds[0];
    const plugin = kind && pluginsOf(connection.kind)[KINDS[kind].usage];
    if (!kind || !plugin) return;
    const changed = withSource(draft, { connection: connection.id, plugin }, kind);
    if (changed.objects.length === draft.objects.length) update(changed);
    else modal.confirm({ title: confirmReset, content: resetDetail, onOk: () => update(changed) });
  }

  return (
    <div className="halves">
      <div className="stack">
        <Card>
          <Field label={text.taskName} error={errorAt('name')}>
            <TextInput autoFocus={!draft.name} value={draft.name} onChange={(name) => update({ name })} />
          </Field>
          <ConnectionChoice side="source" usages={['batch', 'cdc', 'topics', 'files']} onChoose={choose} />
          {source && (
            <Field label={text.mode}>
              <Radio.Group
                className="modes"
                value={draft.kind}
                onChange={(event) => choose(source, event.target.value as WizardKind)}
              >
                {kindsOf(source).map((kind) => (
                  <Radio key={kind} value={kind} data-testid={`mode-${kind}`}>
                    <b>{names[kind]}</b>
                    <div className="muted">{hints[kind]}</div>
                  </Radio>
                ))}
              </Radio.Group>
            </Field>
          )}
          {draft.kind && <ConnectionGate side="source" usage={KINDS[draft.kind].usage} />}
        </Card>
        {draft.kind === 'kafka_cdc' && <AdvancedSettings />}
      </div>
      {/* The template is long, so it has the second column to itself. */}
      <div className="stack">
        {draft.kind && !isStreaming(draft) && <ScheduleEditor />}
        {draft.kind === 'kafka_cdc' ? <CdcTemplateEditor /> : draft.kind && <AdvancedSettings />}
      </div>
    </div>
  );
}
