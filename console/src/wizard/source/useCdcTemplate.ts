import { useCdcPresets } from '../../api/queries';
import type { Template } from '../../api/types';
import { useWizard } from '../context';

/** The template in force: the user's own, or that of the chosen preset. */
export function useCdcTemplate(): Template | undefined {
  const { draft } = useWizard();
  const presets = useCdcPresets().data;
  if (draft.kind !== 'kafka_cdc') return undefined;
  return draft.cdcTemplate ?? presets?.find(({ format }) => format === draft.cdcFormat)?.template;
}
