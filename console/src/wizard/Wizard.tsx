import { Alert, Button, Popconfirm, Steps } from 'antd';
import { useEffect, useMemo, useState } from 'react';
import { lineOf } from '../api/problem';
import { useConnections, useMetadata } from '../api/queries';
import type { Problem, Task } from '../api/types';
import { ProblemAlert } from '../components/ProblemAlert';
import { commonText } from '../i18n/common';
import { useText } from '../i18n/language';
import { useServerText } from '../i18n/server';
import { WizardContext, type Update } from './context';
import { MappingStep } from './mapping/MappingStep';
import { readsDatabase, type Draft } from './model/draft';
import { faultsOf, fieldOf, stepOf, type Fault, type FieldName } from './model/faults';
import { ObjectsStep } from './objects/ObjectsStep';
import { SourceStep } from './source/SourceStep';
import { TargetStep } from './TargetStep';
import { reasons, wizardText } from './text';
import { useSaving } from './useSaving';
import { useStoredDraft } from './useStoredDraft';

const LAST_STEP = 3;
const NAMES_SHOWN = 5;
/** These are whole lists, so their faults go above the step and not under a control. */
const isList = (field: FieldName | undefined) => field === 'objects' || field === 'mapping';

export function Wizard({ initial, task }: { initial: Draft; task?: Task }) {
  const common = useText(commonText);
  const text = useText(wizardText);
  const reasonText = useText(reasons);
  const translate = useServerText();
  const stored = useStoredDraft(initial, task);
  const { draft } = stored;
  const { step } = draft;
  const [attempted, setAttempted] = useState(false);
  const [problem, setProblem] = useState<Problem>();

  const connections = useConnections().data;
  const source = connections?.find(({ id }) => id === draft.source?.connection);
  const target = connections?.find(({ id }) => id === draft.target?.connection);
  const targetHasSchemas = target?.kind !== 'sqlite';
  const metadataList = useMetadata(readsDatabase(draft) ? undefined : source?.id).data;
  const metadata = useMemo(() => new Map(metadataList?.map((entry) => [entry.name, entry])), [metadataList]);

  const update: Update = (changes) => {
    setProblem(undefined);
    stored.setDraft((current) => ({ ...current, ...(typeof changes === 'function' ? changes(current) : changes) }));
  };
  function show(shown: number, withFaults = false) {
    update({ step: shown });
    setAttempted(withFaults);
    scrollTo(0, 0);
  }
  const saving = useSaving(task?.id, stored.forgetStored, (refusal) => {
    const field = fieldOf(refusal);
    show(field ? stepOf(field) : step);
    setProblem(refusal);
  });

  // The field at fault may lie below the fold.
  useEffect(() => {
    if (problem) document.querySelector('.ant-form-item-has-error')?.scrollIntoView({ block: 'center' });
  }, [problem]);

  const findFaults = () => faultsOf(draft, metadata, targetHasSchemas);
  const isUntested = (at: number) => (at === 0 && !draft.source?.tested) || (at === 2 && !draft.target?.tested);
  /** Goes no further than the first step that is not in order. Past the last step lies saving. */
  function goTo(wanted: number, start = false) {
    const faultySteps = new Set(findFaults().map(({ field }) => stepOf(field)));
    const blocked = [0, 1, 2, 3].find((at) => at < wanted && (faultySteps.has(at) || isUntested(at)));
    if (wanted < step) show(wanted);
    else if (blocked !== undefined) show(blocked, true);
    else if (wanted > LAST_STEP) saving.mutate({ draft, metadata, start });
    else show(wanted);
  }

  const faults = attempted ? findFaults().filter(({ field }) => stepOf(field) === step) : [];
  function describe({ reason, names }: Fault): string {
    if (!names) return reasonText[reason];
    const more = names.length > NAMES_SHOWN ? ` ${text.andMore(names.length - NAMES_SHOWN)}` : '';
    return common.of(reasonText[reason], names.slice(0, NAMES_SHOWN).join(', ') + more);
  }
  const problemField = problem && fieldOf(problem);
  function errorAt(field: FieldName) {
    const fault = faults.find((candidate) => candidate.field === field);
    return problem && problemField === field ? translate(lineOf(problem)) : fault && describe(fault);
  }
  const saveButton = (start: boolean) => (
    <Button
      type={start ? 'primary' : 'default'}
      disabled={saving.isPending}
      loading={saving.isPending && saving.variables.start === start}
      onClick={() => goTo(LAST_STEP + 1, start)}
    >
      {start ? text.saveAndStart : common.save}
    </Button>
  );

  return (
    <WizardContext
      value={{ draft, update, taskId: task?.id, source, target, targetHasSchemas, metadata, attempted, errorAt }}
    >
      <Steps
        size="small"
        current={step}
        onChange={(wanted) => goTo(wanted)}
        items={[text.sourceStep, text.objectsStep, text.targetStep, text.mappingStep].map((title) => ({ title }))}
      />
      {problem && (!problemField || isList(problemField)) && <ProblemAlert problem={problem} />}
      {faults.map(
        (fault) =>
          isList(fault.field) && (
            <Alert key={fault.reason} type="error" showIcon data-testid="fault" title={describe(fault)} />
          ),
      )}
      {step === 0 && <SourceStep />}
      {step === 1 && <ObjectsStep />}
      {step === 2 && <TargetStep />}
      {step === 3 && <MappingStep />}
      <div className="wizard-footer inline">
        {stored.isChanged && (
          <Popconfirm title={text.confirmDiscard} onConfirm={stored.discard}>
            <Button type="text">{text.discard}</Button>
          </Popconfirm>
        )}
        <span className="grow muted">{stored.isRestored && text.restored}</span>
        {isUntested(step) && <span className="muted">{text.testFirst}</span>}
        {step > 0 && <Button onClick={() => goTo(step - 1)}>{text.back}</Button>}
        {step < LAST_STEP ? (
          <Button type="primary" disabled={isUntested(step)} onClick={() => goTo(step + 1)}>
            {text.next}
          </Button>
        ) : (
          <>
            {saveButton(false)}
            {saveButton(true)}
          </>
        )}
      </div>
    </WizardContext>
  );
}
