import { keepPreviousData, useMutation, useQuery } from '@tanstack/react-query';
import { Alert, Button } from 'antd';
import { useMemo } from 'react';
import { api } from '../../api/client';
import { problemOf } from '../../api/problem';
import { REMOTE } from '../../api/queries';
import type { TablePlan } from '../../api/types';
import { DataGrid } from '../../components/DataGrid';
import { Loaded } from '../../components/Loaded';
import { ProblemAlert } from '../../components/ProblemAlert';
import { useDebounced } from '../../components/useDebounced';
import { useText } from '../../i18n/language';
import { useServerText } from '../../i18n/server';
import { columnNamesFor } from '../columnNames';
import { useWizard } from '../context';
import type { Draft, SourceObject } from '../model/draft';
import { toJob } from '../model/toTask';
import { mappingText } from './text';

function usePlanner() {
  const { metadata, taskId } = useWizard();
  return async (draft: Draft) => api.plans(toJob(draft, await columnNamesFor(draft, metadata)), taskId);
}

/** What the task would do for one table. It follows the draft whenever the user pauses. */
export function usePlan(object: SourceObject) {
  const { draft, metadata } = useWizard();
  const plan = usePlanner();
  const narrowed = useDebounced(useMemo(() => ({ ...draft, objects: [object] }), [draft, object]));
  return useQuery({
    queryKey: [REMOTE, 'plan', narrowed, metadata.get(object.metadata)],
    queryFn: () => plan(narrowed),
    placeholderData: keepPreviousData,
    staleTime: 5000,
  });
}

export function PlanPreview({ object }: { object: SourceObject }) {
  const plans = usePlan(object);
  return (
    <div className="stack" data-testid="plan" aria-busy={plans.isFetching}>
      <Loaded query={plans}>{(loaded) => loaded.map((plan) => <Plan key={plan.table} plan={plan} />)}</Loaded>
    </div>
  );
}

function Plan({ plan }: { plan: TablePlan }) {
  const text = useText(mappingText);
  const translate = useServerText();
  return (
    <>
      <div>
        <b>{plan.table}</b> <span className="muted">· {translate(plan.action)}</span>
      </div>
      {plan.notices.map((notice, index) => (
        <Alert key={index} type="info" showIcon title={notice} />
      ))}
      <div className="halves">
        <section className="stack tight">
          <h3>{text.ddl}</h3>
          <Statements statements={plan.statements} />
        </section>
        <section className="stack tight">
          <h3>{text.firstRows}</h3>
          <DataGrid label={text.firstRows} columns={plan.columns} keyColumns={plan.key} rows={plan.rows} />
          {plan.rows.length === 0 && <div className="muted">{text.noRows}</div>}
        </section>
      </div>
    </>
  );
}

const MOVES_ROWS = /^(INSERT|UPDATE|DELETE|MERGE|COPY|WITH)\b/i;

/** The statements that move rows are long, and would bury the DDL. */
function Statements({ statements }: { statements: string[] }) {
  const text = useText(mappingText);
  const ddl = statements.filter((statement) => !MOVES_ROWS.test(statement));
  return (
    <>
      {ddl.length > 0 ? <pre data-testid="ddl">{ddl.join(';\n')}</pre> : <div className="muted">{text.noDdl}</div>}
      {ddl.some((statement) => statement.includes('_karez_stage_')) && <div className="muted">{text.staging}</div>}
      {ddl.length < statements.length && (
        <details>
          <summary className="muted">{text.allStatements}</summary>
          <pre>{statements.join(';\n')}</pre>
        </details>
      )}
    </>
  );
}

/** Plans every table, which can take a while, and so only on request. */
export function CheckAll() {
  const text = useText(mappingText);
  const { draft } = useWizard();
  const checking = useMutation({ mutationFn: usePlanner() });
  const isCurrent = checking.variables === draft;
  return (
    <>
      <div>
        <Button loading={checking.isPending} onClick={() => checking.mutate(draft)}>
          {text.checkAll}
        </Button>
      </div>
      {isCurrent && checking.error && <ProblemAlert problem={problemOf(checking.error)} />}
      {isCurrent && checking.data && <Alert type="success" showIcon title={text.checked(checking.data.length)} />}
    </>
  );
}
