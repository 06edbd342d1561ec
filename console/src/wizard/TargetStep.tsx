import { Card } from 'antd';
import type { Connection } from '../api/types';
import { useText } from '../i18n/language';
import { usePlugins } from '../sources/kinds';
import { ConnectionChoice, ConnectionGate } from './ConnectionChoice';
import { useWizard } from './context';
import { withTarget } from './model/draft';
import { wizardText } from './text';

export function TargetStep() {
  const text = useText(wizardText);
  const { update } = useWizard();
  const pluginsOf = usePlugins();
  function choose({ id, kind }: Connection) {
    const plugin = pluginsOf(kind).target;
    if (plugin) update((draft) => withTarget(draft, { connection: id, plugin }));
  }
  return (
    <Card>
      <div className="narrow">
        <p className="muted">{text.targetHint}</p>
        <ConnectionChoice side="target" usages={['target']} onChoose={choose} />
        <ConnectionGate side="target" usage="target" />
      </div>
    </Card>
  );
}
