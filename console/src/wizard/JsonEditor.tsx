import { useMutation } from '@tanstack/react-query';
import { Button, Card, Input } from 'antd';
import { useState } from 'react';
import { useNavigate } from 'react-router';
import { api } from '../api/client';
import { plainProblem, ProblemError, problemOf } from '../api/problem';
import { refresh, useConnections } from '../api/queries';
import type { Task, TaskDraft } from '../api/types';
import { ProblemAlert } from '../components/ProblemAlert';
import { commonText } from '../i18n/common';
import { useText } from '../i18n/language';
import { wizardText } from './text';

function parse(json: string): TaskDraft {
  try {
    return JSON.parse(json) as TaskDraft;
  } catch (error) {
    throw new ProblemError(plainProblem('invalid', String(error)));
  }
}

export function JsonEditor({ task: { id, ...saved } }: { task: Task }) {
  const common = useText(commonText);
  const text = useText(wizardText);
  const navigate = useNavigate();
  const connections = useConnections().data;
  const [json, setJson] = useState(() => JSON.stringify(saved, null, 2));
  const leave = () => void navigate(`/tasks/${id}`);
  const saving = useMutation({ mutationFn: () => api.saveTask(id, parse(json)).then(refresh), onSuccess: leave });
  const problem = saving.error && problemOf(saving.error);
  return (
    <div className="with-help">
      <div className="stack">
        <Input.TextArea
          className="mono"
          rows={24}
          wrap="off"
          spellCheck={false}
          aria-label={text.json}
          value={json}
          onChange={(event) => setJson(event.target.value)}
        />
        {problem && <ProblemAlert problem={problem} action={<code>{problem.field}</code>} />}
        <div className="toolbar">
          <Button type="primary" loading={saving.isPending} onClick={() => saving.mutate()}>
            {common.save}
          </Button>
          <Button onClick={leave}>{common.cancel}</Button>
        </div>
      </div>
      <Card size="small" title={text.connectionIds}>
        {connections?.map((connection) => (
          <div key={connection.id} className="ellipsis">
            <code>{connection.id}</code> {connection.name}
          </div>
        ))}
      </Card>
    </div>
  );
}
