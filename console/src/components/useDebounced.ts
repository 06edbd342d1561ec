import { useEffect, useState } from 'react';

const PAUSE_MS = 400;

/** The value as it was when the user last paused. It must keep its identity between changes. */
export function useDebounced<Value>(value: Value): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}
