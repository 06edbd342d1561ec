import { Card, Tag } from 'antd';
import { useState } from 'react';
import { useTopics } from '../../api/queries';
import { Loaded } from '../../components/Loaded';
import { matcher } from '../../components/options';
import { SearchBox } from '../../components/SearchBox';
import { VirtualTable } from '../../components/VirtualTable';
import { useText } from '../../i18n/language';
import { useWizard } from '../context';
import { RefreshButton, useLocationSelection, useSelectColumn, type Selection } from './selection';
import { objectsText } from './text';

export function TopicPicker() {
  const text = useText(objectsText);
  const { draft, update } = useWizard();
  const topics = useTopics(draft.source?.connection);
  const [search, setSearch] = useState('');
  const asObjects = useLocationSelection();
  const asList: Selection = {
    chosen: new Set(draft.topics),
    choose(names, wanted) {
      const chosen = new Set(draft.topics);
      names.forEach((name) => (wanted ? chosen.add(name) : chosen.delete(name)));
      update({ topics: [...chosen] });
    },
  };
  const partitions = new Map(topics.data?.map((topic) => [topic.name, topic.partitions]));
  const rows = [...new Set([...partitions.keys(), ...draft.topics])].filter(matcher(search));
  const selectColumn = useSelectColumn(rows, (name) => name, draft.kind === 'kafka_cdc' ? asList : asObjects);
  return (
    <Card
      size="small"
      title={text.topics}
      extra={
        <div className="inline">
          <SearchBox value={search} onChange={setSearch} />
          <RefreshButton query={topics} />
        </div>
      }
    >
      <Loaded query={topics}>
        {() => (
          <VirtualTable
            label={text.topics}
            rows={rows}
            rowKey={(name) => name}
            visibleRows={6}
            columns={[
              selectColumn,
              { title: text.topic, render: (name) => name },
              {
                title: text.partitions,
                width: '150px',
                align: 'right',
                render: (name) => partitions.get(name) ?? <Tag color="error">{text.gone}</Tag>,
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
