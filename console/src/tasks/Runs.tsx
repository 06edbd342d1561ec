import { useQuery } from '@tanstack/react-query';
import { Button, Checkbox, Select, Table } from 'antd';
import { useLayoutEffect, useRef, useState } from 'react';
import { api } from '../api/client';
import { POLL_MS } from '../api/queries';
import type { LogLine, Run } from '../api/types';
import { Loaded } from '../components/Loaded';
import { paging } from '../components/paging';
import { matcher } from '../components/options';
import { ProblemDetail } from '../components/ProblemAlert';
import { SearchBox } from '../components/SearchBox';
import { commonText } from '../i18n/common';
import { formatCount, formatSeconds, formatTime } from '../i18n/format';
import { useText } from '../i18n/language';
import { isActive, StateBadge } from './state';
import { stateNames, taskText, triggers } from './text';

export const useRuns = (taskId: number) =>
  useQuery({ queryKey: ['runs', taskId], queryFn: () => api.runs(taskId), refetchInterval: POLL_MS });

const secondsOf = ({ started_at, ended_at }: Run) =>
  started_at && ended_at ? (Date.parse(ended_at) - Date.parse(started_at)) / 1000 : null;

export function RunHistory({ taskId, onShowLog }: { taskId: number; onShowLog: (run: number) => void }) {
  const common = useText(commonText);
  const text = useText(taskText);
  const triggerNames = useText(triggers);
  return (
    <Loaded query={useRuns(taskId)}>
      {(runs) => (
        <Table<Run>
          rowKey="id"
          size="small"
          dataSource={runs}
          locale={{ emptyText: text.neverRun }}
          pagination={paging(15)}
          columns={[
            { title: text.run, render: (_, { id }) => `#${id}` },
            {
              title: common.state,
              width: '28%',
              render: (_, { state, error }) => (
                <>
                  <StateBadge state={state} />
                  {error && <ProblemDetail problem={error} />}
                </>
              ),
            },
            { title: text.trigger, render: (_, { trigger }) => triggerNames[trigger] },
            { title: text.scheduledFor, dataIndex: 'scheduled_for', render: formatTime },
            { title: text.started, dataIndex: 'started_at', render: formatTime },
            { title: text.duration, align: 'right', render: (_, run) => formatSeconds(secondsOf(run)) },
            { title: common.rows, align: 'right', dataIndex: 'rows', render: formatCount },
            { title: text.rejected, align: 'right', dataIndex: 'rejected', render: formatCount },
            {
              align: 'right',
              render: (_, { id }) => (
                <Button
                  type="link"
                  size="small"
                  aria-label={common.of(text.log, `#${id}`)}
                  onClick={() => onShowLog(id)}
                >
                  {text.log}
                </Button>
              ),
            },
          ]}
        />
      )}
    </Loaded>
  );
}

export function RunLog({
  taskId,
  runId,
  onChoose,
}: {
  taskId: number;
  runId?: number;
  onChoose: (run: number) => void;
}) {
  const text = useText(taskText);
  const states = useText(stateNames);
  const triggerNames = useText(triggers);
  const [search, setSearch] = useState('');
  const [onlyWarnings, setOnlyWarnings] = useState(false);
  const matches = matcher(search);
  return (
    <Loaded query={useRuns(taskId)}>
      {(runs) => {
        const run =
          runs.find(({ id }) => id === runId) ??
          runs.find(({ state, trigger }) => state !== 'queued' && trigger !== 'verify') ??
          runs[0];
        if (!run) return <div className="muted">{text.neverRun}</div>;
        return (
          <div className="stack tight">
            <div className="toolbar">
              <Select
                aria-label={text.run}
                popupMatchSelectWidth={false}
                options={runs.map(({ id, started_at, state, trigger }) => ({
                  value: id,
                  label: `#${id} · ${formatTime(started_at)} · ${triggerNames[trigger]} · ${states[state]}`,
                }))}
                value={run.id}
                onChange={onChoose}
              />
              <SearchBox value={search} onChange={setSearch} />
              <Checkbox checked={onlyWarnings} onChange={(event) => setOnlyWarnings(event.target.checked)}>
                {text.onlyWarnings}
              </Checkbox>
            </div>
            <LogLines
              key={run.id}
              run={run}
              isShown={({ level, message }) => matches(message) && !(onlyWarnings && level === 'info')}
            />
          </div>
        );
      }}
    </Loaded>
  );
}

function LogLines({ run, isShown }: { run: Run; isShown: (line: LogLine) => boolean }) {
  const common = useText(commonText);
  // The state is in the key so that the last lines are read once the run has ended.
  const log = useQuery({
    queryKey: ['log', run.id, run.state],
    queryFn: () => api.log(run.id),
    refetchInterval: isActive(run.state) && POLL_MS,
  });
  const box = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  // Follows new lines, unless the user has scrolled up to read.
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [log.data]);
  return (
    <Loaded query={log}>
      {(lines) => (
        <pre
          ref={box}
          className="log"
          role="log"
          tabIndex={0}
          onScroll={({ currentTarget: { scrollTop, clientHeight, scrollHeight } }) =>
            (isAtEnd.current = scrollTop + clientHeight >= scrollHeight - 4)
          }
        >
          {lines.filter(isShown).map(({ at, level, message }, index) => (
            <div key={index} className={level}>
              <span className="muted">{formatTime(at)}</span> {level.padEnd(7)} {message}
            </div>
          ))}
          {!lines.some(isShown) && <span className="muted">{common.nothing}</span>}
        </pre>
      )}
    </Loaded>
  );
}
