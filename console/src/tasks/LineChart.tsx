import { Card } from 'antd';
import dayjs from 'dayjs';
import { useCallback, useState, type PointerEvent } from 'react';
import { useText } from '../i18n/language';
import { taskText } from './text';

const HEIGHT = 150;
const PLOT = { left: 76, top: 8, bottom: HEIGHT - 22 };

interface Props {
  title: string;
  /** A null breaks the line. */
  points: { at: string; value: number | null }[];
  format: (value: number) => string;
}

/** The least round number that is at least this. */
function ceiling(value: number): number {
  const power = 10 ** Math.floor(Math.log10(value || 1));
  return power * ([1, 2, 4, 6, 8].find((step) => step * power >= value) ?? 10);
}

const clock = (time: number) => dayjs(time).format('HH:mm:ss');

export function LineChart({ title, points, format }: Props) {
  const text = useText(taskText);
  const [width, setWidth] = useState(0);
  const [pointerX, setPointerX] = useState<number>();
  const measure = useCallback((element: SVGSVGElement) => {
    const observer = new ResizeObserver(() => setWidth(element.clientWidth));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);

  const known = points.flatMap(({ at, value }, index) =>
    value === null ? [] : { time: Date.parse(at), value, follows: points[index - 1]?.value != null },
  );
  const last = known.at(-1);
  if (!last)
    return (
      <Card size="small" title={title}>
        <div className="muted">{text.noPoints}</div>
      </Card>
    );

  // From all points, so that charts side by side span the same time.
  const times = points.map(({ at }) => Date.parse(at));
  const [from, to] = [Math.min(...times), Math.max(...times)];
  const top = ceiling(Math.max(...known.map(({ value }) => value)));
  const x = (time: number) => PLOT.left + ((time - from) / (to - from || 1)) * (width - PLOT.left - 4);
  const y = (value: number) => PLOT.bottom - (value / top) * (PLOT.bottom - PLOT.top);
  const path = known
    .map(({ time, value, follows }) => `${follows ? 'L' : 'M'}${x(time).toFixed(1)} ${y(value).toFixed(1)}`)
    .join('');
  const marked = (pointerX !== undefined && known.find(({ time }) => x(time) >= pointerX)) || last;
  const track = (event: PointerEvent) => setPointerX(event.clientX - event.currentTarget.getBoundingClientRect().left);
  return (
    <Card
      size="small"
      title={title}
      extra={
        <>
          <span className="muted">{clock(marked.time)}</span> {format(marked.value)}
        </>
      }
    >
      <svg
        ref={measure}
        className="chart"
        height={HEIGHT}
        role="img"
        aria-label={title}
        onPointerMove={track}
        onPointerLeave={() => setPointerX(undefined)}
      >
        {[0, top / 2, top].map((value) => (
          <g key={value}>
            <line x1={PLOT.left} x2={width} y1={y(value)} y2={y(value)} stroke="var(--line)" />
            <text x={PLOT.left - 8} y={y(value) + 4} textAnchor="end">
              {format(value)}
            </text>
          </g>
        ))}
        <text x={PLOT.left} y={HEIGHT - 4}>
          {clock(from)}
        </text>
        <text x={width} y={HEIGHT - 4} textAnchor="end">
          {to > from && clock(to)}
        </text>
        <path d={path} fill="none" stroke="var(--accent)" strokeWidth={1.5} strokeLinejoin="round" />
        <circle cx={x(marked.time)} cy={y(marked.value)} r={3} fill="var(--accent)" />
      </svg>
    </Card>
  );
}
