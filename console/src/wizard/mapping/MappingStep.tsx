import { Card, Select } from 'antd';
import { useMemo, useState } from 'react';
import { plainOptions } from '../../components/options';
import { TableName } from '../../components/TableName';
import { useText } from '../../i18n/language';
import { useWizard } from '../context';
import { writesHbase } from '../model/draft';
import { ColumnMapping } from './ColumnMapping';
import { HbaseMapping } from './HbaseMapping';
import { CheckAll, PlanPreview } from './PlanPreview';
import { RulesEditor } from './RulesEditor';
import { TableMappings } from './TableMappings';
import { mappingText } from './text';

export function MappingStep() {
  const text = useText(mappingText);
  const { draft } = useWizard();
  const [focus, setFocus] = useState<string>();
  const [mappingColumns, setMappingColumns] = useState(false);
  const object = draft.objects.find(({ name }) => name === focus) ?? draft.objects[0];
  const options = useMemo(() => plainOptions(draft.objects.map(({ name }) => name)), [draft.objects]);
  if (!object) return null;
  function openColumns(name: string) {
    setFocus(name);
    setMappingColumns(true);
  }
  const chooser = (
    <Select
      className="search"
      showSearch
      popupMatchSelectWidth={360}
      aria-label={text.sourceTable}
      options={options}
      labelRender={() => <TableName name={object.name} />}
      optionRender={({ data }) => <TableName name={data.value} />}
      value={object.name}
      onChange={setFocus}
    />
  );
  return (
    <>
      {writesHbase(draft) ? (
        <HbaseMapping object={object} chooser={chooser} />
      ) : (
        <>
          <RulesEditor />
          <TableMappings onOpenColumns={openColumns} />
        </>
      )}
      {mappingColumns ? (
        <ColumnMapping object={object} onClose={() => setMappingColumns(false)} />
      ) : (
        <Card
          size="small"
          title={
            <>
              {text.preview} <span className="muted">· {text.nothingCreated}</span>
            </>
          }
          extra={!writesHbase(draft) && chooser}
        >
          <div className="stack">
            <PlanPreview key={object.name} object={object} />
            {draft.objects.length > 1 && <CheckAll />}
          </div>
        </Card>
      )}
    </>
  );
}
