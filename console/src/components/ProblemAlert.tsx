import { Alert } from 'antd';
import type { ReactNode } from 'react';
import type { Problem } from '../api/types';
import { headlines } from '../i18n/common';
import { lookUp, useText } from '../i18n/language';

export function Headline({ problem }: { problem: Problem }) {
  const text = useText(headlines);
  return lookUp(text, problem.code) ?? text.internal;
}

export function ProblemAlert({ problem, action }: { problem: Problem; action?: ReactNode }) {
  return (
    <Alert
      type="error"
      showIcon
      data-testid="problem"
      title={<Headline problem={problem} />}
      description={<ProblemDetail problem={problem} />}
      action={action}
    />
  );
}

export function ProblemDetail({ problem }: { problem: Problem }) {
  return (
    <div className="prose">
      <div>{problem.message}</div>
      {problem.hint && <div className="muted">{problem.hint}</div>}
    </div>
  );
}
