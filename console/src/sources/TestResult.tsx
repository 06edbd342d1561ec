import { CheckOutlined, CloseOutlined } from '@ant-design/icons';
import { Alert, Flex, Typography } from 'antd';
import type { ConnectionTest } from '../api/types';
import { useText } from '../i18n/language';
import { useServerText } from '../i18n/server';
import { checkNames, sourceText } from './text';

export function TestResult({ test }: { test: ConnectionTest }) {
  const text = useText(sourceText);
  const names = useText(checkNames);
  const translate = useServerText();
  const checks = test.checks.map(({ name, ok, message, remedy }, index) => (
    <Flex key={index} gap={8} align="baseline" role="listitem">
      {ok ? (
        <CheckOutlined aria-label={text.checkPassed} />
      ) : (
        <CloseOutlined className="danger" aria-label={text.checkFailed} />
      )}
      <div className="grow prose">
        <b>{names[name]}</b> <span className={ok ? 'muted' : undefined}>{translate(message)}</span>
        {remedy && (
          <div>
            <div className="muted">{text.remedy}</div>
            <Typography.Text copyable className="mono">
              {remedy}
            </Typography.Text>
          </div>
        )}
      </div>
    </Flex>
  ));
  return (
    <Alert
      data-testid="connection-test"
      type={test.ok ? 'success' : 'error'}
      showIcon
      title={test.ok ? text.passed : text.failed}
      description={
        <div className="stack tight" role="list">
          {checks}
        </div>
      }
    />
  );
}
