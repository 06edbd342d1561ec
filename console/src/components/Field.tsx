import { Form } from 'antd';
import { cloneElement, useId, type ReactElement, type ReactNode } from 'react';

interface Props {
  label: string;
  error?: string;
  hint?: ReactNode;
  children: ReactElement<{ id?: string }>;
}

/** A label, a hint and an error around a control whose value lives outside any form store. */
export function Field({ label, error, hint, children }: Props) {
  const id = useId();
  return (
    <Form.Item
      layout="vertical"
      colon={false}
      label={label}
      htmlFor={id}
      extra={hint}
      help={error}
      validateStatus={error ? 'error' : undefined}
    >
      {cloneElement(children, { id })}
    </Form.Item>
  );
}
