import { useQuery } from '@tanstack/react-query';
import { Button, Select, Table, Tooltip } from 'antd';
import { useState } from 'react';
import { Link, useNavigate } from 'react-router';
import { api } from '../api/client';
import { POLL_MS, useIsAdmin } from '../api/queries';
import type { TaskState, TaskSummary } from '../api/types';
import { Loaded } from '../components/Loaded';
import { paging } from '../components/paging';
import { matcher } from '../components/options';
import { Page } from '../components/Page';
import { Headline } from '../components/ProblemAlert';
import { SearchBox } from '../components/SearchBox';
import { commonText, taskKinds } from '../i18n/common';
import { formatCount, formatRate, formatSeconds, formatTime, NONE } from '../i18n/format';
import { useText } from '../i18n/language';
import { wizardText } from '../wizard/text';
import { ImportDialog } from './dialogs';
import { isActive, StateBadge } from './state';
import { TaskActions } from './TaskActions';
import { stateNames, taskText } from './text';
import { Welcome } from './Welcome';

export function TasksPage() {
  const common = useText(commonText);
  const text = useText(taskText);
  const { newTask } = useText(wizardText);
  const states = useText(stateNames);
  const isAdmin = useIsAdmin();
  const navigate = useNavigate();
  const tasks = useQuery({ queryKey: ['tasks'], queryFn: api.tasks, refetchInterval: POLL_MS });
  const [search, setSearch] = useState('');
  const [state, setState] = useState<TaskState>();
  const [importing, setImporting] = useState(false);
  const matches = matcher(search);
  const isShown = (task: TaskSummary) =>
    matches(`${task.name} ${task.source} ${task.target}`) && (!state || task.state === state);
  const stateOptions = [...new Set(tasks.data?.map((task) => task.state))].map((value) => ({
    value,
    label: states[value],
  }));
  const hasTasks = stateOptions.length > 0;
  const actions = (
    <>
      {hasTasks && <SearchBox value={search} onChange={setSearch} />}
      {hasTasks && (
        <Select
          className="filter"
          allowClear
          aria-label={common.state}
          placeholder={text.allStates}
          options={stateOptions}
          labelRender={() => state && states[state]}
          value={state}
          onChange={setState}
        />
      )}
      {isAdmin && <Button onClick={() => setImporting(true)}>{text.import}</Button>}
      {isAdmin && hasTasks && (
        <Button type="primary" onClick={() => navigate('/tasks/new')}>
          {newTask}
        </Button>
      )}
    </>
  );
  return (
    <Page title={common.tasks} actions={actions}>
      <Loaded query={tasks}>{(all) => (hasTasks ? <TaskTable tasks={all.filter(isShown)} /> : <Welcome />)}</Loaded>
      {importing && <ImportDialog onClose={() => setImporting(false)} />}
    </Page>
  );
}

function TaskTable({ tasks }: { tasks: TaskSummary[] }) {
  const common = useText(commonText);
  const text = useText(taskText);
  const kinds = useText(taskKinds);
  const isAdmin = useIsAdmin();
  return (
    <Table<TaskSummary>
      rowKey="id"
      size="middle"
      dataSource={tasks}
      scroll={{ x: 1100 }}
      tableLayout="fixed"
      showSorterTooltip={false}
      pagination={paging(50)}
      columns={[
        {
          title: common.name,
          sorter: (a, b) => a.name.localeCompare(b.name),
          render: (_, task) => (
            <>
              <Link to={`/tasks/${task.id}`}>{task.name}</Link>
              <div className="muted ellipsis">
                {kinds[task.kind]} · {task.source} → {task.target}
              </div>
            </>
          ),
        },
        {
          title: common.state,
          width: 220,
          render: (_, { state, error }) => (
            <>
              <StateBadge state={state} />
              {error && (
                <Tooltip title={error.message}>
                  <div className="danger">
                    <Headline problem={error} />
                  </div>
                </Tooltip>
              )}
            </>
          ),
        },
        {
          title: text.lag,
          width: 100,
          align: 'right',
          sorter: (a, b) => (a.lag_seconds ?? -1) - (b.lag_seconds ?? -1),
          render: (_, task) => formatSeconds(task.lag_seconds),
        },
        {
          title: text.rate,
          width: 170,
          align: 'right',
          sorter: (a, b) => a.rows_per_second - b.rows_per_second,
          render: (_, task) => (isActive(task.state) ? formatRate(task.rows_per_second) : NONE),
        },
        {
          title: common.rows,
          width: 130,
          align: 'right',
          render: (_, { rows, rejected }) => (
            <>
              {formatCount(rows)}
              {rejected > 0 && <div className="danger">{text.rejectedCount(rejected)}</div>}
            </>
          ),
        },
        {
          title: `${text.lastRun} / ${text.nextRun}`,
          width: 180,
          render: (_, task) => (
            <>
              {formatTime(task.last_run)}
              {task.scheduled && <div className="muted">{task.paused ? text.paused : formatTime(task.next_run)}</div>}
            </>
          ),
        },
        {
          title: common.actions,
          width: 210,
          hidden: !isAdmin,
          align: 'right',
          render: (_, task) => <TaskActions task={task} inList />,
        },
      ]}
    />
  );
}
