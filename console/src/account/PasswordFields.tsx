import { Form, Input } from 'antd';
import { useText } from '../i18n/language';
import { accountText } from './text';

const SHORTEST = 10;

export function NewPasswordField({ optional }: { optional?: boolean }) {
  const text = useText(accountText);
  return (
    <Form.Item
      name="password"
      label={text.newPassword}
      extra={optional && text.keepPassword}
      rules={[{ required: !optional }, { min: SHORTEST, message: text.tooShort(SHORTEST) }]}
    >
      <Input.Password autoComplete="new-password" placeholder={text.tooShort(SHORTEST)} />
    </Form.Item>
  );
}

/** For one's own password, where a slip would lock one out. */
export function RepeatPasswordField() {
  const text = useText(accountText);
  const form = Form.useFormInstance();
  const validator = async (_: unknown, repeated?: string) => {
    if (repeated && repeated !== form.getFieldValue('password')) throw new Error(text.mismatch);
  };
  return (
    <Form.Item
      name="repeated"
      label={text.repeatPassword}
      dependencies={['password']}
      rules={[{ required: true }, { validator }]}
    >
      <Input.Password autoComplete="new-password" />
    </Form.Item>
  );
}
