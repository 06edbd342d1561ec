import { Alert, Button, Card, Flex, Form, Input } from 'antd';
import type { ReactNode } from 'react';
import { useLocation } from 'react-router';
import { api } from '../api/client';
import { ProblemAlert } from '../components/ProblemAlert';
import { useSubmit } from '../components/useSubmit';
import { useText } from '../i18n/language';
import { LanguageSwitch } from '../shell/LanguageSwitch';
import { NewPasswordField, RepeatPasswordField } from './PasswordFields';
import { accountText } from './text';

export function LoginPage() {
  const text = useText(accountText);
  return (
    <Entry title={text.logIn}>
      <EntryForm<{ name: string; password: string }>
        action={text.logIn}
        send={({ name, password }) => api.logIn(name, password)}
      >
        <Form.Item name="name" label={text.userName} rules={[{ required: true }]}>
          <Input autoFocus autoComplete="username" />
        </Form.Item>
        <Form.Item name="password" label={text.password} rules={[{ required: true }]}>
          <Input.Password autoComplete="current-password" />
        </Form.Item>
      </EntryForm>
    </Entry>
  );
}

export function SetupPage() {
  const text = useText(accountText);
  const token = useLocation().hash.slice(1);
  return (
    <Entry title={text.welcome}>
      {token ? (
        <EntryForm<{ password: string }> action={text.setUp} send={({ password }) => api.setUp(token, password)}>
          <p className="muted">{text.setUpIntro}</p>
          <NewPasswordField />
          <RepeatPasswordField />
        </EntryForm>
      ) : (
        <Alert type="info" showIcon title={text.linkNeeded} />
      )}
    </Entry>
  );
}

function Entry({ title, children }: { title: string; children: ReactNode }) {
  return (
    <main className="entry stack">
      <Flex justify="space-between">
        <span className="brand">
          <img src="/logo.svg" alt="" />
          Karez
        </span>
        <LanguageSwitch />
      </Flex>
      <Card>
        <div className="stack tight">
          <h1>{title}</h1>
          {children}
        </div>
      </Card>
    </main>
  );
}

interface FormProps<Values> {
  action: string;
  send: (values: Values) => Promise<unknown>;
  children: ReactNode;
}

function EntryForm<Values>({ action, send, children }: FormProps<Values>) {
  const [form] = Form.useForm<Values>();
  const { submit, pending, problem } = useSubmit(form, send);
  return (
    <Form form={form} layout="vertical" requiredMark={false} onFinish={submit}>
      {children}
      <div className="stack">
        {problem && <ProblemAlert problem={problem} />}
        <Button type="primary" htmlType="submit" loading={pending}>
          {action}
        </Button>
      </div>
    </Form>
  );
}
