// The browser may refuse storage, or have none left. The console then works on without a memory.

export function recall<Value>(key: string): Value | undefined {
  try {
    return (JSON.parse(localStorage.getItem(`karez.${key}`) ?? 'null') as Value | null) ?? undefined;
  } catch {
    return undefined;
  }
}

export function remember(key: string, value: unknown) {
  try {
    localStorage.setItem(`karez.${key}`, JSON.stringify(value));
  } catch {
    // An older value must not come back in place of this one.
    forget(key);
  }
}

/** Forgets a key, and those below it: `draft` covers `draft.7`. */
export function forget(key: string) {
  try {
    const stored = Object.keys(localStorage).filter((name) => `${name}.`.startsWith(`karez.${key}.`));
    stored.forEach((name) => localStorage.removeItem(name));
  } catch {
    // Nothing was stored.
  }
}
