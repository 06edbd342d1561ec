import { useEffect, useState } from 'react';
import type { Task } from '../api/types';
import { forget, recall, remember } from '../storage';
import type { Draft } from './model/draft';

/** Raise it when `Draft` changes shape, so that older drafts are dropped. */
const DRAFT_VERSION = 1;

interface Stored {
  version: number;
  /** The saved task that the draft began from. If that has changed since, the draft would undo the change. */
  basis?: string;
  draft: Draft;
}

export const forgetAllDrafts = () => forget('draft');

/** The wizard's state, which survives a reload. */
export function useStoredDraft(initial: Draft, task?: Task) {
  const key = `draft.${task?.id ?? 'new'}`;
  const [basis] = useState(() => task && JSON.stringify(task));
  const [recalled] = useState(() => {
    const stored = recall<Stored>(key);
    return stored?.version === DRAFT_VERSION && stored.basis === basis ? stored.draft : undefined;
  });
  const [pristine] = useState(initial);
  const [draft, setDraft] = useState(recalled ?? pristine);

  useEffect(() => {
    if (draft === pristine) forget(key);
    else remember(key, { version: DRAFT_VERSION, basis, draft } satisfies Stored);
  }, [key, basis, draft, pristine]);

  return {
    draft,
    setDraft,
    isRestored: draft === recalled,
    isChanged: draft !== pristine,
    discard: () => setDraft(pristine),
    forgetStored: () => forget(key),
  };
}
