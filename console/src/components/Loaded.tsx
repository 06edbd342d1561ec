import type { UseQueryResult } from '@tanstack/react-query';
import { Button, Skeleton } from 'antd';
import type { ReactNode } from 'react';
import { problemOf } from '../api/problem';
import { commonText } from '../i18n/common';
import { useText } from '../i18n/language';
import { ProblemAlert } from './ProblemAlert';

/** Shows a query's data once it is there. If a later poll fails, the last data stays under the failure. */
export function Loaded<Data>({
  query,
  children,
}: {
  query: UseQueryResult<Data>;
  children: (data: Data) => ReactNode;
}) {
  const common = useText(commonText);
  const retry = (
    <Button size="small" loading={query.isFetching} onClick={() => void query.refetch()}>
      {common.retry}
    </Button>
  );
  return (
    <>
      {query.error && <ProblemAlert problem={problemOf(query.error)} action={retry} />}
      {query.isPending && <Skeleton active />}
      {query.data !== undefined && children(query.data)}
    </>
  );
}
