import { Button, Card, Empty, Steps } from 'antd';
import { useNavigate } from 'react-router';
import { useConnections, useIsAdmin, useSession } from '../api/queries';
import { useText } from '../i18n/language';
import { usePlugins } from '../sources/kinds';
import { wizardText } from '../wizard/text';
import { welcomeText } from './text';

/** Takes the place of the list until there is a task. */
export function Welcome() {
  const text = useText(welcomeText);
  const { newTask } = useText(wizardText);
  const navigate = useNavigate();
  const isAdmin = useIsAdmin();
  const isDemo = useSession().data?.demo;
  const pluginsOf = usePlugins();
  const plugins = useConnections().data?.map(({ kind }) => pluginsOf(kind)) ?? [];
  if (!isAdmin) return <Empty description={text.forViewers} />;
  const hasSource = plugins.some(({ batch, topics, files }) => batch ?? topics ?? files);
  const isReady = hasSource && plugins.some(({ target }) => target);
  return (
    <Card title={text.title}>
      <div className="stack narrow">
        {isDemo && <div>{text.demo}</div>}
        <Steps
          orientation="vertical"
          size="small"
          current={isReady ? 2 : hasSource ? 1 : 0}
          items={[
            { title: text.source, content: text.sourceHint },
            { title: text.target, content: text.targetHint },
            { title: text.task, content: text.taskHint },
          ]}
        />
        <div className="toolbar">
          <Button type={isReady ? 'primary' : 'default'} onClick={() => navigate('/tasks/new')}>
            {newTask}
          </Button>
          <Button type={isReady ? 'default' : 'primary'} onClick={() => navigate('/sources/new')}>
            {hasSource && !isReady ? text.target : text.source}
          </Button>
        </div>
      </div>
    </Card>
  );
}
