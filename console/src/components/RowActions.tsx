import { Button, Popconfirm } from 'antd';
import { commonText } from '../i18n/common';
import { useText } from '../i18n/language';
import { useAction } from './useAction';

interface Props {
  name: string;
  onEdit?: () => void;
  remove?: () => Promise<unknown>;
}

/** Edit and delete, at the end of a list's row. */
export function RowActions({ name, onEdit, remove }: Props) {
  const common = useText(commonText);
  const removal = useAction(async () => remove?.());
  return (
    <>
      {onEdit && (
        <Button type="link" size="small" aria-label={common.of(common.edit, name)} onClick={onEdit}>
          {common.edit}
        </Button>
      )}
      {remove && (
        <Popconfirm
          title={common.confirmDelete(name)}
          okText={common.delete}
          okButtonProps={{ danger: true }}
          onConfirm={() => removal.mutate()}
        >
          <Button
            type="link"
            size="small"
            danger
            loading={removal.isPending}
            aria-label={common.of(common.delete, name)}
          >
            {common.delete}
          </Button>
        </Popconfirm>
      )}
    </>
  );
}
