import { Button, Flex, Result } from 'antd';
import type { ReactNode } from 'react';
import { useNavigate } from 'react-router';
import { commonText } from '../i18n/common';
import { useText } from '../i18n/language';

interface Props {
  title: string;
  subtitle?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, subtitle, actions, children }: Props) {
  return (
    <div className="stack">
      <title>{`${title} · Karez`}</title>
      <Flex justify="space-between" align="center" gap={16} wrap>
        <div>
          <h1>{title}</h1>
          {subtitle && <div className="muted">{subtitle}</div>}
        </div>
        <div className="toolbar">{actions}</div>
      </Flex>
      {children}
    </div>
  );
}

export function NotFound() {
  const common = useText(commonText);
  const navigate = useNavigate();
  return (
    <Result title={common.notFound} extra={<Button onClick={() => navigate('/tasks')}>{common.toTasks}</Button>} />
  );
}
