import { useQuery } from '@tanstack/react-query';
import { Alert, Badge, Button, Table } from 'antd';
import { api } from '../api/client';
import { useIsAdmin } from '../api/queries';
import type { Comparison, Run } from '../api/types';
import { DataGrid } from '../components/DataGrid';
import { Loaded } from '../components/Loaded';
import { paging } from '../components/paging';
import { ProblemAlert } from '../components/ProblemAlert';
import { useAction } from '../components/useAction';
import { commonText } from '../i18n/common';
import { formatCount, formatTime } from '../i18n/format';
import { useText } from '../i18n/language';
import { useRuns } from './Runs';
import { isActive } from './state';
import { verifyText } from './text';

export function Verification({ taskId }: { taskId: number }) {
  const text = useText(verifyText);
  const isAdmin = useIsAdmin();
  const verifying = useAction(() => api.verify(taskId));
  const latest = useRuns(taskId).data?.find(({ trigger }) => trigger === 'verify');
  const isComparing = latest !== undefined && isActive(latest.state);
  return (
    <div className="stack">
      <div className="inline">
        {isAdmin && (
          <Button loading={verifying.isPending || isComparing} onClick={() => verifying.mutate()}>
            {text.verify}
          </Button>
        )}
        <span className="muted">{isComparing ? text.comparing : text.intro}</span>
      </div>
      {latest && !isComparing && <Result runId={latest.id} />}
    </div>
  );
}

function Result({ runId }: { runId: number }) {
  const run = useQuery({ queryKey: ['run', runId], queryFn: () => api.run(runId) });
  return <Loaded query={run}>{(loaded) => <Comparisons {...loaded} />}</Loaded>;
}

function Comparisons({ comparisons, error, ended_at }: Run) {
  const common = useText(commonText);
  const text = useText(verifyText);
  const unequal = comparisons.filter(({ equal }) => !equal);
  const counts = (
    [
      ['source_rows', text.sourceRows],
      ['target_rows', text.targetRows],
      ['missing', text.missing],
      ['extra', text.extra],
      ['changed', text.changed],
    ] as const
  ).map(([dataIndex, title]) => ({ title, dataIndex, align: 'right' as const, render: formatCount }));
  const verdict = unequal.length > 0 ? text.someDiffer(unequal.length) : text.allEqual(comparisons.length);
  return (
    <>
      {error && <ProblemAlert problem={error} />}
      {/* A run that broke off has not shown the rest to be equal. */}
      {(unequal.length > 0 || (!error && comparisons.length > 0)) && (
        <Alert
          data-testid="verdict"
          showIcon
          type={unequal.length > 0 ? 'warning' : 'success'}
          title={verdict}
          action={formatTime(ended_at)}
        />
      )}
      <Table<Comparison>
        rowKey="table"
        size="small"
        dataSource={[...unequal, ...comparisons.filter(({ equal }) => equal)]}
        pagination={paging(15)}
        expandable={{
          defaultExpandedRowKeys: unequal.slice(0, 1).map(({ table }) => table),
          rowExpandable: ({ equal, notices }) => !equal || notices.length > 0,
          expandedRowRender: (comparison) => <Details {...comparison} />,
        }}
        columns={[
          { title: common.table, dataIndex: 'table' },
          {
            title: text.result,
            render: (_, row) => (
              <Badge
                status={row.equal ? 'success' : 'error'}
                text={row.error ? text.notCompared : row.equal ? text.equal : text.differs}
              />
            ),
          },
          ...counts,
        ]}
      />
    </>
  );
}

function Details({ error, notices, differences }: Comparison) {
  const common = useText(commonText);
  const text = useText(verifyText);
  const rows = differences.flatMap(({ kind, key, columns }) =>
    columns.length > 0
      ? columns.map(({ name, source, target }) => [text[kind], key, name, source, target])
      : [[text[kind], key, '', '', '']],
  );
  return (
    <div className="stack tight">
      {error && <ProblemAlert problem={error} />}
      {notices.map((notice, index) => (
        <div key={index} className="muted">
          {notice}
        </div>
      ))}
      {rows.length > 0 && (
        <DataGrid
          label={text.differences}
          columns={[text.differences, common.key, common.column, text.inSource, text.inTarget].map((name) => ({
            name,
          }))}
          rows={rows}
        />
      )}
    </div>
  );
}
