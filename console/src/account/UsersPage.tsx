import { useQuery } from '@tanstack/react-query';
import { Button, Form, Input, Radio, Table } from 'antd';
import { useState } from 'react';
import { api } from '../api/client';
import { useSession } from '../api/queries';
import type { User } from '../api/types';
import { FormDialog } from '../components/FormDialog';
import { Loaded } from '../components/Loaded';
import { labelledOptions } from '../components/options';
import { Page } from '../components/Page';
import { RowActions } from '../components/RowActions';
import { commonText } from '../i18n/common';
import { useText } from '../i18n/language';
import { NewPasswordField } from './PasswordFields';
import { accountText, roles } from './text';

export function UsersPage() {
  const common = useText(commonText);
  const text = useText(accountText);
  const role = useText(roles);
  const ownId = useSession().data?.user?.id;
  const users = useQuery({ queryKey: ['users'], queryFn: api.users });
  const [edited, setEdited] = useState<Partial<User>>();
  return (
    <Page
      title={common.users}
      subtitle={text.usersIntro}
      actions={
        <Button type="primary" onClick={() => setEdited({ role: 'viewer' })}>
          {text.newUser}
        </Button>
      }
    >
      <Loaded query={users}>
        {(rows) => (
          <Table<User>
            rowKey="id"
            size="middle"
            pagination={false}
            dataSource={rows}
            columns={[
              { title: text.userName, dataIndex: 'name' },
              { title: text.role, render: (_, user) => role[user.role] },
              {
                title: common.actions,
                align: 'right',
                render: (_, user) => (
                  <RowActions
                    name={user.name}
                    onEdit={() => setEdited(user)}
                    remove={user.id === ownId ? undefined : () => api.deleteUser(user.id)}
                  />
                ),
              },
            ]}
          />
        )}
      </Loaded>
      {edited && (
        <FormDialog<Partial<User> & { password?: string }>
          title={edited.name ?? text.newUser}
          initial={edited}
          send={(user) => api.saveUser(edited.id, { ...user, password: user.password || undefined })}
          onClose={() => setEdited(undefined)}
        >
          {edited.id === undefined && (
            <Form.Item name="name" label={text.userName} rules={[{ required: true }]}>
              <Input autoComplete="off" />
            </Form.Item>
          )}
          <NewPasswordField optional={edited.id !== undefined} />
          <Form.Item name="role" label={text.role}>
            <Radio.Group options={labelledOptions(role)} />
          </Form.Item>
        </FormDialog>
      )}
    </Page>
  );
}
