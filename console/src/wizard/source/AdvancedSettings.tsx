import { AutoComplete, Card, Checkbox, Form, InputNumber, Select } from 'antd';
import { useClusters } from '../../api/queries';
import type { Cluster } from '../../api/types';
import { clusterText } from '../../clusters/text';
import { Field } from '../../components/Field';
import { plainOptions } from '../../components/options';
import { TextInput } from '../../components/TextInput';
import { useText } from '../../i18n/language';
import { useWizard } from '../context';
import { isStreaming, readsDatabase, readsFiles } from '../model/draft';
import { sourceStepText } from './text';

const ENCODINGS = plainOptions(['UTF-8', 'GBK', 'GB18030', 'Big5', 'UTF-16LE', 'ISO-8859-1']);
const MOST_LANES = 256;
const THIS_SERVER = -1;

export function AdvancedSettings() {
  const text = useText(sourceStepText);
  const { slots, unreachable } = useText(clusterText);
  const { draft, update, errorAt } = useWizard();
  const { webhook } = draft;
  const clusters = useClusters().data ?? [];
  const clusterOption = ({ id, name, reachable, free_slots, slots: all }: Cluster) => ({
    value: id,
    label: `${name} · ${reachable ? slots(free_slots, all) : unreachable}`,
  });
  const number = (setting: 'parallelism' | 'commitSeconds' | 'watchSeconds' | 'maxRejectedRows') => ({
    className: 'fill',
    value: draft[setting],
    onChange: (value: number | null) => update({ [setting]: value ?? undefined }),
  });
  return (
    <Card title={text.advanced}>
      {isStreaming(draft) && !readsFiles(draft) && (
        <Form.Item extra={readsDatabase(draft) ? text.historyOfTables : text.historyOfTopics}>
          <Checkbox checked={draft.history} onChange={(event) => update({ history: event.target.checked })}>
            {text.history}
          </Checkbox>
        </Form.Item>
      )}
      {readsFiles(draft) && (
        <Form.Item extra={text.skipHint}>
          <Checkbox checked={draft.skipFirstRow} onChange={(event) => update({ skipFirstRow: event.target.checked })}>
            {text.skipFirstRow}
          </Checkbox>
        </Form.Item>
      )}
      <div className="fields">
        <Field label={text.parallelism} hint={text.parallelismHint} error={errorAt('parallelism')}>
          <InputNumber {...number('parallelism')} min={1} max={MOST_LANES} precision={0} placeholder={text.cores} />
        </Field>
        <Field label={text.commitSeconds} hint={text.commitHint} error={errorAt('commitSeconds')}>
          <InputNumber {...number('commitSeconds')} min={0.01} placeholder={text.automatic} />
        </Field>
        {readsFiles(draft) && (
          <Field label={text.encoding} error={errorAt('encoding')}>
            <AutoComplete options={ENCODINGS} value={draft.encoding} onChange={(encoding) => update({ encoding })} />
          </Field>
        )}
        {draft.kind === 'file_watch' && (
          <Field label={text.watchSeconds} hint={text.watchHint} error={errorAt('watchSeconds')}>
            <InputNumber {...number('watchSeconds')} min={1} precision={0} placeholder={text.automatic} />
          </Field>
        )}
        <Field label={text.maxRejected} hint={text.maxRejectedHint} error={errorAt('maxRejectedRows')}>
          <InputNumber {...number('maxRejectedRows')} min={0} precision={0} placeholder="0" />
        </Field>
        <Field label={text.runOn} error={errorAt('cluster')}>
          <Select
            options={[{ value: THIS_SERVER, label: text.thisServer }, ...clusters.map(clusterOption)]}
            value={draft.cluster ?? THIS_SERVER}
            onChange={(id) => update({ cluster: id === THIS_SERVER ? undefined : id })}
          />
        </Field>
        <Field label={text.webhook} hint={text.webhookHint} error={errorAt('webhook')}>
          <TextInput
            allowClear
            placeholder="https://"
            value={webhook?.url}
            onChange={(url) => update({ webhook: { ...webhook, url } })}
          />
        </Field>
        {isStreaming(draft) && webhook?.url && (
          <Field label={text.maxLag} hint={text.maxLagHint} error={errorAt('maxLag')}>
            <InputNumber
              className="fill"
              min={1}
              precision={0}
              value={webhook.max_lag_seconds}
              onChange={(max_lag_seconds) => update({ webhook: { ...webhook, max_lag_seconds } })}
            />
          </Field>
        )}
      </div>
    </Card>
  );
}
