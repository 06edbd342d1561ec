import { Input, type InputProps } from 'antd';

type Props = Omit<InputProps, 'value' | 'onChange'> & { value?: string | null; onChange: (value: string) => void };

/** An input for names, paths and the like, which reports its text and not an event. */
export function TextInput({ value, onChange, ...rest }: Props) {
  return (
    <Input
      autoComplete="off"
      spellCheck={false}
      {...rest}
      value={value ?? ''}
      onChange={(event) => onChange(event.target.value)}
    />
  );
}
