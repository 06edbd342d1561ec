import { App, Card } from 'antd';
import { useNavigate, useParams } from 'react-router';
import { useConnections, useKinds } from '../api/queries';
import type { Connection } from '../api/types';
import { Loaded } from '../components/Loaded';
import { NotFound, Page } from '../components/Page';
import { commonText } from '../i18n/common';
import { useText } from '../i18n/language';
import { MetadataList } from '../metadata/MetadataList';
import { ConnectionForm, NewConnectionForm } from './ConnectionForm';
import { usePlugins } from './kinds';
import { kindNames, sourceText } from './text';

export function NewSourcePage() {
  const text = useText(sourceText);
  const navigate = useNavigate();
  const pluginsOf = usePlugins();
  function leave(connection: Connection) {
    const { topics, files } = pluginsOf(connection.kind);
    // Metadata is the next thing that topics and files need.
    void navigate(topics || files ? `/sources/${connection.id}` : '/sources');
  }
  return (
    <Page title={text.add}>
      <Card className="narrow">
        <NewConnectionForm onSaved={leave} />
      </Card>
    </Page>
  );
}

export function SourcePage() {
  const id = Number(useParams().id);
  return (
    <Loaded query={useConnections()}>
      {(connections) => {
        const connection = connections.find((candidate) => candidate.id === id);
        return connection ? <Source key={id} connection={connection} /> : <NotFound />;
      }}
    </Loaded>
  );
}

function Source({ connection }: { connection: Connection }) {
  const common = useText(commonText);
  const text = useText(sourceText);
  const names = useText(kindNames);
  const { message } = App.useApp();
  const info = useKinds().data?.find(({ kind }) => kind === connection.kind);
  return (
    <Page title={connection.name} subtitle={names[connection.kind]}>
      <div className="halves">
        <Card title={text.settings} className="narrow" loading={!info}>
          {info && <ConnectionForm info={info} saved={connection} onSaved={() => message.success(common.saved)} />}
        </Card>
        {(info?.plugins.topics || info?.plugins.files) && <MetadataList connection={connection} />}
      </div>
    </Page>
  );
}
