import { useState, type ReactNode } from 'react';
import { commonText } from '../i18n/common';
import { useText } from '../i18n/language';

const ROW_HEIGHT = 42;
const SPARE_ROWS = 4;

export interface VirtualColumn<Row> {
  title: ReactNode;
  /** A CSS grid track. By default the column shares the width that is left. */
  width?: string;
  align?: 'right';
  render: (row: Row, index: number) => ReactNode;
}

interface Props<Row> {
  label: string;
  rows: readonly Row[];
  rowKey: (row: Row, index: number) => string | number;
  /** `false` stands for a column that is left out. */
  columns: (VirtualColumn<Row> | false)[];
  visibleRows?: number;
  empty?: string;
}

/** Mounts only the rows in view, so each may hold controls however many thousands there are. */
export function VirtualTable<Row>({ label, rows, rowKey, columns, visibleRows = 11, empty }: Props<Row>) {
  const common = useText(commonText);
  const [topRow, setTopRow] = useState(0);
  const shown = columns.filter((column) => column !== false);
  const rowStyle = {
    height: ROW_HEIGHT,
    gridTemplateColumns: shown.map(({ width }) => width ?? 'minmax(120px, 1fr)').join(' '),
  };
  // A search can leave fewer rows than were scrolled past.
  const first = Math.max(0, Math.min(topRow, rows.length - visibleRows) - SPARE_ROWS);
  const mounted = rows.slice(first, first + visibleRows + 2 * SPARE_ROWS);
  return (
    <div
      role="table"
      aria-label={label}
      aria-rowcount={rows.length + 1}
      className="virtual"
      style={{ maxHeight: (visibleRows + 1) * ROW_HEIGHT + 2 }}
      onScroll={(event) => setTopRow(Math.floor(event.currentTarget.scrollTop / ROW_HEIGHT))}
    >
      <div role="row" className="virtual-row virtual-head" style={rowStyle}>
        {shown.map(({ title, align }, column) => (
          <div role="columnheader" key={column} style={{ textAlign: align }}>
            {title}
          </div>
        ))}
      </div>
      <div role="rowgroup" style={{ height: rows.length * ROW_HEIGHT, paddingTop: first * ROW_HEIGHT }}>
        {mounted.map((row, offset) => (
          <div
            role="row"
            aria-rowindex={first + offset + 2}
            key={rowKey(row, first + offset)}
            className="virtual-row"
            style={rowStyle}
          >
            {shown.map(({ render, align }, column) => {
              const content = render(row, first + offset);
              // Text may be cut off, so it is given in full on hover.
              const title = typeof content === 'string' ? content : undefined;
              return (
                <div role="cell" key={column} title={title} style={{ textAlign: align }}>
                  {content}
                </div>
              );
            })}
          </div>
        ))}
      </div>
      {rows.length === 0 && <div className="virtual-empty muted">{empty ?? common.nothing}</div>}
    </div>
  );
}
