import { useQuery } from '@tanstack/react-query';
import { Alert, Button } from 'antd';
import { useMemo, useState } from 'react';
import { useParams } from 'react-router';
import { api } from '../api/client';
import type { Task } from '../api/types';
import { Loaded } from '../components/Loaded';
import { Page } from '../components/Page';
import { useText } from '../i18n/language';
import { JsonEditor } from './JsonEditor';
import { EMPTY_DRAFT } from './model/draft';
import { fromTask } from './model/fromTask';
import { wizardText } from './text';
import { Wizard } from './Wizard';

export function NewTaskPage() {
  const text = useText(wizardText);
  return (
    <Page title={text.newTask}>
      <Wizard initial={EMPTY_DRAFT} />
    </Page>
  );
}

export function EditTaskPage() {
  const id = Number(useParams().id);
  // Never from the cache, since the editor copies the task once.
  const task = useQuery({ queryKey: ['task', id], queryFn: () => api.task(id), gcTime: 0 });
  return <Loaded query={task}>{(loaded) => <EditTask key={id} task={loaded} />}</Loaded>;
}

function EditTask({ task }: { task: Task }) {
  const text = useText(wizardText);
  const draft = useMemo(() => fromTask(task), [task]);
  const [wantsJson, setWantsJson] = useState(false);
  return (
    <Page
      title={text.editTask(task.name)}
      actions={
        draft && (
          <Button onClick={() => setWantsJson(!wantsJson)}>{wantsJson ? text.editInWizard : text.editJson}</Button>
        )
      }
    >
      {!draft && <Alert type="info" showIcon title={text.beyondWizard} />}
      {draft && !wantsJson ? <Wizard initial={draft} task={task} /> : <JsonEditor task={task} />}
    </Page>
  );
}
