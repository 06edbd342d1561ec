import { EllipsisOutlined } from '@ant-design/icons';
import { Button, Dropdown, Flex } from 'antd';
import { useState } from 'react';
import { useNavigate } from 'react-router';
import { api } from '../api/client';
import { useIsAdmin } from '../api/queries';
import type { TaskSummary } from '../api/types';
import { useAction } from '../components/useAction';
import { commonText } from '../i18n/common';
import { useText } from '../i18n/language';
import { BackfillDialog, DeleteDialog } from './dialogs';
import { isActive } from './state';
import { taskText } from './text';

type Command = {
  command: 'start' | 'run' | 'stop';
  label: 'start' | 'resume' | 'stop' | 'runNow' | 'scheduleOn' | 'scheduleOff';
};

/** What can be done with a task in its present state, the likeliest first. */
function commandsOf({ state, streaming, scheduled, paused }: TaskSummary): Command[] {
  const stop: Command = { command: 'stop', label: 'stop' };
  const scheduleOn: Command = { command: 'start', label: 'scheduleOn' };
  const runNow: Command = { command: 'run', label: 'runNow' };
  if (isActive(state)) return scheduled && paused ? [stop, scheduleOn] : [stop];
  if (scheduled) return [paused ? scheduleOn : { command: 'stop', label: 'scheduleOff' }, runNow];
  if (state === 'stopped' || state === 'failed') return [{ command: 'start', label: 'resume' }];
  return [{ command: 'start', label: streaming ? 'start' : 'runNow' }];
}

export function TaskActions({ task, inList = false }: { task: TaskSummary; inList?: boolean }) {
  const common = useText(commonText);
  const text = useText(taskText);
  const isAdmin = useIsAdmin();
  const navigate = useNavigate();
  const [dialog, setDialog] = useState<'backfill' | 'delete'>();
  const sending = useAction((command: Command['command']) => api.command(task.id, command));
  const size = inList ? 'small' : undefined;
  if (!isAdmin)
    return (
      <Button href={api.exportUrl(task.id)} download>
        {text.export}
      </Button>
    );

  const commands = commandsOf(task);
  const buttons = inList ? commands.slice(0, 1) : commands;
  const whileStopped = isActive(task.state) ? { disabled: true, extra: text.stopToChange } : {};
  const items = [
    ...commands
      .slice(buttons.length)
      .map(({ command, label }) => ({ key: label, label: text[label], onClick: () => sending.mutate(command) })),
    { key: 'edit', label: common.edit, onClick: () => navigate(`/tasks/${task.id}/edit`), ...whileStopped },
    task.scheduled ? { key: 'backfill', label: text.backfill, onClick: () => setDialog('backfill') } : null,
    {
      key: 'export',
      label: (
        <a href={api.exportUrl(task.id)} download>
          {text.export}
        </a>
      ),
    },
    { key: 'delete', label: common.delete, danger: true, onClick: () => setDialog('delete'), ...whileStopped },
  ];
  const close = () => setDialog(undefined);
  return (
    <Flex gap={8} justify="end">
      {buttons.map(({ command, label }, index) => (
        <Button
          key={command}
          size={size}
          type={!inList && index === 0 && command !== 'stop' ? 'primary' : 'default'}
          disabled={task.state === 'stopping'}
          loading={sending.isPending && sending.variables === command}
          onClick={() => sending.mutate(command)}
        >
          {text[label]}
        </Button>
      ))}
      <Dropdown trigger={['click']} menu={{ items }}>
        <Button size={size} icon={<EllipsisOutlined />} aria-label={common.of(text.more, task.name)} />
      </Dropdown>
      {dialog === 'backfill' && <BackfillDialog task={task} onClose={close} />}
      {dialog === 'delete' && <DeleteDialog task={task} onClose={close} />}
    </Flex>
  );
}
