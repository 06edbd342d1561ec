import { useQuery } from '@tanstack/react-query';
import { Alert, Button, Form, Input, Table, Typography } from 'antd';
import { useState } from 'react';
import { api } from '../api/client';
import type { Token } from '../api/types';
import { FormDialog } from '../components/FormDialog';
import { Loaded } from '../components/Loaded';
import { Page } from '../components/Page';
import { RowActions } from '../components/RowActions';
import { commonText } from '../i18n/common';
import { formatTime } from '../i18n/format';
import { useText } from '../i18n/language';
import { accountText } from './text';

export function TokensPage() {
  const common = useText(commonText);
  const text = useText(accountText);
  const tokens = useQuery({ queryKey: ['tokens'], queryFn: api.tokens });
  const [creating, setCreating] = useState(false);
  const [created, setCreated] = useState<Token>();
  return (
    <Page
      title={text.tokens}
      subtitle={text.tokensIntro}
      actions={
        <Button type="primary" onClick={() => setCreating(true)}>
          {text.newToken}
        </Button>
      }
    >
      {created && (
        <Alert
          type="success"
          showIcon
          title={text.copyToken}
          description={
            <Typography.Text copyable className="mono" data-testid="token-secret">
              {created.secret}
            </Typography.Text>
          }
        />
      )}
      <Loaded query={tokens}>
        {(rows) => (
          <Table<Token>
            rowKey="id"
            size="middle"
            pagination={false}
            dataSource={rows}
            columns={[
              { title: common.name, dataIndex: 'name' },
              { title: text.created, dataIndex: 'created_at', render: formatTime },
              {
                title: common.actions,
                align: 'right',
                render: (_, { id, name }) => <RowActions name={name} remove={() => api.deleteToken(id)} />,
              },
            ]}
          />
        )}
      </Loaded>
      {creating && (
        <FormDialog<{ name: string }>
          title={text.newToken}
          send={({ name }) => api.createToken(name).then(setCreated)}
          onClose={() => setCreating(false)}
        >
          <Form.Item name="name" label={common.name} rules={[{ required: true }]}>
            <Input />
          </Form.Item>
        </FormDialog>
      )}
    </Page>
  );
}
