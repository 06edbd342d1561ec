import { KeyOutlined } from '@ant-design/icons';
import { commonText } from '../i18n/common';
import { useText } from '../i18n/language';

interface Props {
  label: string;
  columns: { name: string; type?: string }[];
  keyColumns?: string[];
  rows: (string | null)[][];
}

/** A few rows of the user's data. */
export function DataGrid({ label, columns, keyColumns, rows }: Props) {
  const common = useText(commonText);
  return (
    <div className="data-grid">
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map(({ name, type }, column) => (
              <th key={column}>
                {name} {keyColumns?.includes(name) && <KeyOutlined aria-label={common.key} />}
                <div className="muted">{type}</div>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((values, row) => (
            <tr key={row}>
              {values.map((value, column) => (
                <td key={column} title={value ?? undefined}>
                  {value ?? <i className="muted">NULL</i>}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
