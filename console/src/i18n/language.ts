import { useSyncExternalStore } from 'react';
import { recall, remember } from '../storage';

export type Language = 'en' | 'zh';

type Sentence = (...values: never[]) => string;
/** English, then Chinese. A phrase that lacks either does not compile. */
type Pair = [string, string] | [Sentence, Sentence];

export function dictionary<Pairs extends Record<string, Pair>>(pairs: Pairs) {
  type Phrases = { [Key in keyof Pairs]: Pairs[Key][0] };
  const side = (index: 0 | 1) =>
    Object.fromEntries(Object.entries(pairs).map(([key, pair]) => [key, pair[index]])) as Phrases;
  return { en: side(0), zh: side(1) };
}

/** Looks up a key that comes from the server, which may know more of them than the console. */
export function lookUp(phrases: Record<string, string>, key: string): string | undefined {
  return Object.hasOwn(phrases, key) ? phrases[key] : undefined;
}

/** "1 table", "2,000 tables". */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

let current: Language = (recall<string>('language') ?? navigator.language).startsWith('zh') ? 'zh' : 'en';
const listeners = new Set<() => void>();

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function setLanguage(language: Language) {
  current = language;
  remember('language', language);
  listeners.forEach((listener) => listener());
}

export const useLanguage = () => useSyncExternalStore(subscribe, () => current);

export function useText<Phrases>(phrases: Record<Language, Phrases>): Phrases {
  return phrases[useLanguage()];
}
