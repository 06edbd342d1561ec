import { Form, Modal } from 'antd';
import { useId, type ReactNode } from 'react';
import { commonText } from '../i18n/common';
import { useText } from '../i18n/language';
import { ProblemAlert } from './ProblemAlert';
import { useSubmit } from './useSubmit';

interface Props<Values> {
  title: string;
  okText?: string;
  danger?: boolean;
  width?: number;
  initial?: Partial<Values>;
  send: (values: Values) => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

/** A form in a dialog, which is open while it is mounted and closes once `send` succeeds. */
export function FormDialog<Values>({ title, okText, danger, width, initial, send, onClose, children }: Props<Values>) {
  const common = useText(commonText);
  const id = useId();
  const [form] = Form.useForm<Values>();
  const { submit, pending, problem } = useSubmit(form, (values) => send(values).then(onClose));
  return (
    <Modal
      open
      title={title}
      width={width}
      okText={okText ?? common.save}
      okButtonProps={{ danger, htmlType: 'submit', form: id }}
      confirmLoading={pending}
      mask={{ closable: false }}
      onCancel={onClose}
    >
      <Form form={form} name={id} layout="vertical" initialValues={initial} onFinish={submit}>
        {children}
        {problem && <ProblemAlert problem={problem} />}
      </Form>
    </Modal>
  );
}
