import { SearchOutlined } from '@ant-design/icons';
import { commonText } from '../i18n/common';
import { useText } from '../i18n/language';
import { TextInput } from './TextInput';

export function SearchBox(props: { value: string; onChange: (value: string) => void }) {
  const { search } = useText(commonText);
  return (
    <TextInput
      {...props}
      type="search"
      className="search"
      allowClear
      aria-label={search}
      placeholder={search}
      prefix={<SearchOutlined aria-hidden />}
    />
  );
}
