import { App, Form, Input } from 'antd';
import { api } from '../api/client';
import { FormDialog } from '../components/FormDialog';
import { commonText } from '../i18n/common';
import { useText } from '../i18n/language';
import { NewPasswordField, RepeatPasswordField } from './PasswordFields';
import { accountText } from './text';

export function PasswordDialog({ onClose }: { onClose: () => void }) {
  const common = useText(commonText);
  const text = useText(accountText);
  const { message } = App.useApp();
  async function send({ current, password }: { current: string; password: string }) {
    await api.changePassword(current, password);
    message.success(common.saved);
  }
  return (
    <FormDialog title={text.changePassword} send={send} onClose={onClose}>
      <Form.Item name="current" label={text.currentPassword} extra={text.revokesTokens} rules={[{ required: true }]}>
        <Input.Password autoComplete="current-password" />
      </Form.Item>
      <NewPasswordField />
      <RepeatPasswordField />
    </FormDialog>
  );
}
