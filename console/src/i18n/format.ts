import dayjs from 'dayjs';

export const NONE = '–';

export const formatCount = (count: number | null) => (count === null ? NONE : count.toLocaleString('en'));

export const formatRate = (rate: number) => rate.toLocaleString('en', { maximumFractionDigits: rate < 10 ? 1 : 0 });

/** In the browser's zone. */
export const formatTime = (time: string | null) => (time ? dayjs(time).format('YYYY-MM-DD HH:mm:ss') : NONE);

export function formatTimeIn(time: string, timeZone: string): string {
  try {
    // Swedish is the locale that writes times the ISO way.
    return new Date(time).toLocaleString('sv', { timeZone });
  } catch {
    return time;
  }
}

export function formatSeconds(seconds: number | null): string {
  if (seconds === null) return NONE;
  if (seconds < 60) return `${Number(seconds.toFixed(seconds < 10 ? 2 : 0))} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
}

export function formatBytes(bytes: number): string {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${units[power]}`;
}
