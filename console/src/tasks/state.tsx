import { Badge, type BadgeProps } from 'antd';
import type { TableProgress, TaskState } from '../api/types';
import { useText } from '../i18n/language';
import { stateNames } from './text';

type State = TaskState | TableProgress['state'];

const COLOURS: Partial<Record<State, BadgeProps['status']>> = {
  running: 'processing',
  loading: 'processing',
  finishing: 'processing',
  following: 'processing',
  retrying: 'warning',
  stopping: 'warning',
  done: 'success',
  failed: 'error',
};

export const isActive = (state: TaskState) => ['queued', 'running', 'retrying', 'stopping'].includes(state);

export function StateBadge({ state }: { state: State }) {
  const names = useText(stateNames);
  return <Badge data-state={state} status={COLOURS[state] ?? 'default'} text={names[state]} />;
}
