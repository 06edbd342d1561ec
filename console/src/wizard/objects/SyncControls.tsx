import { AutoComplete, Modal, Select } from 'antd';
import { useState } from 'react';
import { useColumns } from '../../api/queries';
import { labelledOptions } from '../../components/options';
import { TextInput } from '../../components/TextInput';
import { commonText } from '../../i18n/common';
import { useText } from '../../i18n/language';
import { useWizard } from '../context';
import { settingsOf, type Sync, type SyncSetting } from '../model/draft';
import { objectsText, syncModes, syncSettings } from './text';

/** The types of column that each cursor can be. */
const CURSOR_TYPES: Partial<Record<SyncSetting, RegExp>> = {
  timestamp_column: /date|timestamp/i,
  incrementing_column: /int|decimal|num/i,
};

interface Props {
  /** Its columns are suggested. */
  table: string;
  /** Names the controls, if the table does not. */
  label?: string;
  sync: Sync;
  onChange: (sync: Sync) => void;
}

export function SyncModeSelect({ table, label = table, sync, onChange }: Props) {
  const common = useText(commonText);
  const text = useText(objectsText);
  const options = labelledOptions(useText(syncModes));
  return (
    <Select
      className="fill"
      aria-label={common.of(text.syncMode, label)}
      placeholder={text.unsetMode}
      options={options}
      value={sync.extract_mode}
      onChange={(extract_mode) => onChange({ ...sync, extract_mode })}
    />
  );
}

export function SyncSettings({ table, label = table, sync, onChange }: Props) {
  const common = useText(commonText);
  const names = useText(syncSettings);
  const { draft, attempted } = useWizard();
  // Scrolling through thousands of tables must not ask for the columns of each.
  const [touched, setTouched] = useState(false);
  const columns = useColumns(touched ? draft.source?.connection : undefined, [table]).data?.[0]?.columns ?? [];
  return (
    <div className="inline">
      {settingsOf(sync.extract_mode).map((setting) => {
        const shared = {
          className: 'grow',
          'aria-label': common.of(names[setting], label),
          placeholder: names[setting],
          status: attempted && !sync[setting]?.trim() ? ('error' as const) : undefined,
          value: sync[setting],
          onChange: (value: string) => onChange({ ...sync, [setting]: value }),
        };
        const types = CURSOR_TYPES[setting];
        if (!types) return <TextInput key={setting} {...shared} />;
        const options = columns
          .filter(({ type }) => types.test(type))
          .map(({ name, type }) => ({ value: name, label: `${name} · ${type}` }));
        return (
          <AutoComplete
            key={setting}
            {...shared}
            popupMatchSelectWidth={260}
            options={options}
            onFocus={() => setTouched(true)}
          />
        );
      })}
    </div>
  );
}

export function BulkSyncDialog({
  tables,
  onApply,
  onClose,
}: {
  tables: string[];
  onApply: (sync: Sync) => void;
  onClose: () => void;
}) {
  const text = useText(objectsText);
  const [sync, setSync] = useState<Sync>({ extract_mode: 'full' });
  const props = { table: tables[0] ?? '', label: text.selected(tables.length), sync, onChange: setSync };
  return (
    <Modal
      open
      title={text.bulkSync}
      okText={text.applyTo(tables.length)}
      onOk={() => {
        onApply(sync);
        onClose();
      }}
      onCancel={onClose}
    >
      <div className="stack">
        <div className="muted">{text.bulkScope}</div>
        <SyncModeSelect {...props} />
        <SyncSettings {...props} />
      </div>
    </Modal>
  );
}
