import { Card } from 'antd';
import { useText } from '../../i18n/language';
import { useWizard } from '../context';
import { readsDatabase, readsFiles, SYNC_MODES } from '../model/draft';
import { CdcBindings, LocationBindings } from './Bindings';
import { FilePicker } from './FilePicker';
import { HeaderNotice } from './HeaderNotice';
import { TablePicker } from './TablePicker';
import { helpText, kindHelp, syncHelp, syncModes } from './text';
import { TopicPicker } from './TopicPicker';

const MACROS = [
  ['$[yyyy-MM-dd]', 'today'],
  ['$[yyyy-MM-dd-1]', 'yesterday'],
  ['$[yyyy-MM-dd HH:mm:ss-1/24]', 'hourAgo'],
  ['$[add_months(yyyyMM,-1)]', 'lastMonth'],
  ['$[last_success(yyyy-MM-dd)]', 'lastSuccess'],
] as const;

export function ObjectsStep() {
  const text = useText(helpText);
  const help = useText(kindHelp);
  const { draft } = useWizard();
  return (
    <div className="with-help">
      {readsDatabase(draft) ? (
        <TablePicker />
      ) : (
        <div className="stack">
          {readsFiles(draft) ? <FilePicker /> : <TopicPicker />}
          {draft.kind === 'kafka_cdc' ? <CdcBindings /> : <LocationBindings />}
          {readsFiles(draft) && <HeaderNotice />}
        </div>
      )}
      <Card size="small" role="complementary" title={text.title}>
        {draft.kind === 'database_batch' ? <SyncHelp /> : draft.kind && help[draft.kind]}
      </Card>
    </div>
  );
}

function SyncHelp() {
  const text = useText(helpText);
  const names = useText(syncModes);
  const help = useText(syncHelp);
  return (
    <dl className="help">
      {SYNC_MODES.map((mode) => (
        <div key={mode}>
          <dt>{names[mode]}</dt>
          <dd>{help[mode]}</dd>
        </div>
      ))}
      <dt>{text.macros}</dt>
      <dd>{text.macrosIntro}</dd>
      {MACROS.map(([macro, meaning]) => (
        <div key={macro}>
          <dt>
            <code>{macro}</code>
          </dt>
          <dd>{text[meaning]}</dd>
        </div>
      ))}
      <dt>{text.example}</dt>
      <dd>
        <code>{"day = '$[yyyy-MM-dd-1]'"}</code>
      </dd>
    </dl>
  );
}
