import { skipToken, useQuery } from '@tanstack/react-query';
import { Card, InputNumber, Radio, Select, Space } from 'antd';
import { useState } from 'react';
import { api } from '../../api/client';
import { liesAt, lineOf, problemOf } from '../../api/problem';
import { useSession } from '../../api/queries';
import type { Schedule } from '../../api/types';
import { Field } from '../../components/Field';
import { labelledOptions, plainOptions } from '../../components/options';
import { TextInput } from '../../components/TextInput';
import { useDebounced } from '../../components/useDebounced';
import { formatTimeIn } from '../../i18n/format';
import { useText } from '../../i18n/language';
import { useWizard } from '../context';
import { missedRules, scheduleText } from './text';

const UNITS = [
  ['seconds', 1],
  ['minutes', 60],
  ['hours', 3600],
  ['days', 86_400],
] as const;
const TIME_ZONES = plainOptions([...new Set(['UTC', ...Intl.supportedValuesOf('timeZone')])]);
const FIRST_TIMING = { interval: { interval_seconds: 3600 }, cron: { cron: '0 2 * * *' } };

export function ScheduleEditor() {
  const text = useText(scheduleText);
  const {
    draft: { schedule },
    update,
  } = useWizard();
  const serverZone = useSession().data?.time_zone ?? 'UTC';
  function chooseTiming(timing: 'manual' | 'interval' | 'cron') {
    const { time_zone, missed } = schedule ?? { time_zone: serverZone, missed: 'latest' };
    update({ schedule: timing === 'manual' ? undefined : { time_zone, missed, ...FIRST_TIMING[timing] } });
  }
  return (
    <Card title={text.title}>
      <div className="stack">
        <Radio.Group
          options={labelledOptions({ manual: text.manual, interval: text.interval, cron: text.cron })}
          value={!schedule ? 'manual' : schedule.cron == null ? 'interval' : 'cron'}
          onChange={(event) => chooseTiming(event.target.value as 'manual' | 'interval' | 'cron')}
        />
        {schedule && <Timing schedule={schedule} />}
      </div>
    </Card>
  );
}

function Timing({ schedule }: { schedule: Schedule }) {
  const text = useText(scheduleText);
  const missedOptions = labelledOptions(useText(missedRules));
  const { update, errorAt } = useWizard();
  const change = (changes: Partial<Schedule>) => update({ schedule: { ...schedule, ...changes } });
  const settled = useDebounced(schedule);
  const preview = useQuery({
    queryKey: ['next-times', settled],
    queryFn: settled.cron || settled.interval_seconds ? () => api.nextTimes(settled) : skipToken,
  });
  const problem = preview.error && problemOf(preview.error);
  const zoneError = problem && liesAt(problem, '/time_zone') ? lineOf(problem) : errorAt('timeZone');
  const timingError = problem && !zoneError ? lineOf(problem) : errorAt('schedule');
  return (
    <div className="fields">
      {schedule.cron == null ? (
        <Field label={text.every} error={timingError}>
          <IntervalInput
            seconds={schedule.interval_seconds ?? null}
            onChange={(interval_seconds) => change({ interval_seconds })}
          />
        </Field>
      ) : (
        <Field label={text.cron} hint={text.cronHint} error={timingError}>
          <TextInput className="mono" data-testid="cron" value={schedule.cron} onChange={(cron) => change({ cron })} />
        </Field>
      )}
      <Field label={text.timeZone} error={zoneError}>
        <Select
          showSearch
          options={TIME_ZONES}
          value={schedule.time_zone}
          onChange={(time_zone) => change({ time_zone })}
        />
      </Field>
      <Field label={text.missed} hint={text.missedHint}>
        <Select options={missedOptions} value={schedule.missed} onChange={(missed) => change({ missed })} />
      </Field>
      <div>
        {text.nextTimes}
        <div role="list" aria-label={text.nextTimes} className="muted">
          {preview.data?.times.map((time) => (
            <div role="listitem" key={time}>
              {formatTimeIn(time, settled.time_zone)}
            </div>
          ))}
        </div>
      </div>
    </div>
  );
}

function IntervalInput({
  id,
  seconds,
  onChange,
}: {
  id?: string;
  seconds: number | null;
  onChange: (seconds: number | null) => void;
}) {
  const text = useText(scheduleText);
  const [unit, setUnit] = useState<number>(() => UNITS.findLast(([, size]) => (seconds ?? 60) % size === 0)?.[1] ?? 1);
  const count = seconds && seconds / unit;
  function change(newCount: number | null, newUnit: number) {
    setUnit(newUnit);
    onChange(newCount && Math.round(newCount * newUnit));
  }
  return (
    <Space.Compact block>
      <InputNumber
        id={id}
        className="fill"
        min={1}
        precision={0}
        value={count}
        onChange={(typed) => change(typed, unit)}
      />
      <Select
        aria-label={text.unit}
        options={UNITS.map(([name, value]) => ({ value, label: text[name] }))}
        value={unit}
        onChange={(chosen) => change(count, chosen)}
      />
    </Space.Compact>
  );
}
