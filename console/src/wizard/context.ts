import { createContext, use } from 'react';
import type { Connection } from '../api/types';
import type { Draft } from './model/draft';
import type { FieldName, MetadataByName } from './model/faults';

export type Update = (changes: Partial<Draft> | ((draft: Draft) => Partial<Draft>)) => void;

export interface WizardState {
  draft: Draft;
  update: Update;
  /** Of the task that is being edited. */
  taskId?: number;
  source?: Connection;
  target?: Connection;
  targetHasSchemas: boolean;
  metadata: MetadataByName;
  /** Whether the user has tried to leave this step. Before that, gaps are not yet faults. */
  attempted: boolean;
  errorAt: (field: FieldName) => string | undefined;
}

export const WizardContext = createContext<WizardState | undefined>(undefined);

export function useWizard(): WizardState {
  const state = use(WizardContext);
  if (!state) throw new Error('useWizard is only for the steps of a Wizard');
  return state;
}
