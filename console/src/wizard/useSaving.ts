import { useMutation } from '@tanstack/react-query';
import { useNavigate } from 'react-router';
import { api } from '../api/client';
import { problemOf } from '../api/problem';
import { refresh } from '../api/queries';
import type { Problem } from '../api/types';
import { useAction } from '../components/useAction';
import { columnNamesFor } from './columnNames';
import type { Draft } from './model/draft';
import type { MetadataByName } from './model/faults';
import { toTask } from './model/toTask';

interface Request {
  draft: Draft;
  metadata: MetadataByName;
  start: boolean;
}

/** Saves the draft and goes to the task's page. A task that fails to start is still saved, and is not made twice. */
export function useSaving(taskId: number | undefined, onSaved: () => void, onRefused: (problem: Problem) => void) {
  const navigate = useNavigate();
  const starting = useAction((id: number) => api.command(id, 'start'));
  return useMutation({
    mutationFn: async ({ draft, metadata }: Request) =>
      api.saveTask(taskId, toTask(draft, await columnNamesFor(draft, metadata))),
    async onSuccess({ id }, { start }) {
      onSaved();
      // `useAction` has shown the failure.
      if (start) await starting.mutateAsync(id).catch(() => undefined);
      await navigate(`/tasks/${id}`);
      refresh();
    },
    onError: (error) => onRefused(problemOf(error)),
  });
}
