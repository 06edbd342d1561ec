import { useQuery } from '@tanstack/react-query';
import { Card, Tabs } from 'antd';
import type { ReactNode } from 'react';
import { useParams, useSearchParams } from 'react-router';
import { api } from '../api/client';
import { POLL_MS } from '../api/queries';
import type { TaskStatus } from '../api/types';
import { Loaded } from '../components/Loaded';
import { Page } from '../components/Page';
import { ProblemAlert } from '../components/ProblemAlert';
import { commonText, taskKinds } from '../i18n/common';
import { formatCount, formatRate, formatSeconds, formatTime, NONE } from '../i18n/format';
import { useText } from '../i18n/language';
import { LineChart } from './LineChart';
import { RejectedRows } from './RejectedRows';
import { RunHistory, RunLog } from './Runs';
import { isActive, StateBadge } from './state';
import { TableProgressList } from './TableProgressList';
import { TaskActions } from './TaskActions';
import { taskText, verifyText } from './text';
import { Verification } from './Verification';

export function TaskPage() {
  const id = Number(useParams().id);
  const status = useQuery({ queryKey: ['status', id], queryFn: () => api.status(id), refetchInterval: POLL_MS });
  return (
    <div className="stack">
      <Loaded query={status}>{(loaded) => <TaskView key={id} {...loaded} />}</Loaded>
    </div>
  );
}

function TaskView({ summary: task, tables, series }: TaskStatus) {
  const common = useText(commonText);
  const text = useText(taskText);
  const verification = useText(verifyText).title;
  const kinds = useText(taskKinds);
  // In the address, so that a tab or a run's log can be linked to.
  const [params, setParams] = useSearchParams();
  const run = Number(params.get('run')) || undefined;
  const showLog = (id: number) => setParams({ tab: 'log', run: String(id) }, { replace: true });
  const figure = (label: string, value: ReactNode, testId: string) => (
    <div>
      <dt className="muted">{label}</dt>
      <dd data-testid={testId}>{value}</dd>
    </div>
  );
  return (
    <Page
      title={task.name}
      subtitle={`${kinds[task.kind]} · ${task.source} → ${task.target}`}
      actions={<TaskActions task={task} />}
    >
      {task.error && <ProblemAlert problem={task.error} />}
      <Card size="small">
        <dl className="figures">
          {figure(common.state, <StateBadge state={task.state} />, 'task-state')}
          {figure(text.rowsOfRun, formatCount(task.rows), 'task-rows')}
          {figure(text.rejected, formatCount(task.rejected), 'task-rejected')}
          {figure(text.rate, isActive(task.state) ? formatRate(task.rows_per_second) : NONE, 'task-rate')}
          {task.streaming && figure(text.lag, formatSeconds(task.lag_seconds), 'task-lag')}
          {figure(text.lastRun, formatTime(task.last_run), 'task-last-run')}
          {task.scheduled &&
            figure(text.nextRun, task.paused ? text.paused : formatTime(task.next_run), 'task-next-run')}
        </dl>
      </Card>
      <div className="halves">
        <LineChart
          title={text.rate}
          format={formatRate}
          points={series.map(({ at, rows_per_second }) => ({ at, value: rows_per_second }))}
        />
        {task.streaming && (
          <LineChart
            title={text.lag}
            format={formatSeconds}
            points={series.map(({ at, lag_seconds }) => ({ at, value: lag_seconds }))}
          />
        )}
      </div>
      <Card size="small">
        <Tabs
          destroyOnHidden
          activeKey={params.get('tab') ?? 'tables'}
          onChange={(tab) => setParams({ tab }, { replace: true })}
          items={[
            { key: 'tables', label: text.tables, children: <TableProgressList taskId={task.id} tables={tables} /> },
            { key: 'runs', label: text.runs, children: <RunHistory taskId={task.id} onShowLog={showLog} /> },
            { key: 'log', label: text.log, children: <RunLog taskId={task.id} runId={run} onChoose={showLog} /> },
            {
              key: 'rejected',
              label: text.rejected,
              children: <RejectedRows taskId={task.id} count={task.rejected} />,
            },
            { key: 'verify', label: verification, children: <Verification taskId={task.id} /> },
          ]}
        />
      </Card>
    </Page>
  );
}
