import { ReloadOutlined } from '@ant-design/icons';
import type { UseQueryResult } from '@tanstack/react-query';
import { Button, Checkbox } from 'antd';
import type { VirtualColumn } from '../../components/VirtualTable';
import { commonText } from '../../i18n/common';
import { useText } from '../../i18n/language';
import { useWizard } from '../context';
import { readsFiles, type SourceObject } from '../model/draft';
import { objectNamer } from '../model/names';
import { objectsText } from './text';

export interface Selection {
  chosen: { has: (id: string) => boolean };
  choose: (ids: string[], wanted: boolean) => void;
}

/** A column of check boxes, whose header selects every listed row, mounted or not. */
export function useSelectColumn<Row>(
  rows: Row[],
  idOf: (row: Row) => string,
  { chosen, choose }: Selection,
): VirtualColumn<Row> {
  const common = useText(commonText);
  const text = useText(objectsText);
  const ids = rows.map(idOf);
  const count = ids.filter((id) => chosen.has(id)).length;
  return {
    width: '32px',
    title: (
      <Checkbox
        aria-label={text.selectAll}
        checked={count > 0 && count === ids.length}
        indeterminate={count > 0 && count < ids.length}
        onChange={(event) => choose(ids, event.target.checked)}
      />
    ),
    render: (row) => (
      <Checkbox
        aria-label={common.select(idOf(row))}
        checked={chosen.has(idOf(row))}
        onChange={(event) => choose([idOf(row)], event.target.checked)}
      />
    ),
  };
}

/** Selects the draft's objects by their topic or path, or else by their name. */
export function useObjectSelection(create: (ids: string[]) => SourceObject[]) {
  const { draft, update } = useWizard();
  const idOf = ({ location, name }: SourceObject) => location ?? name;
  const chosen = new Map(draft.objects.map((object) => [idOf(object), object]));
  function choose(ids: string[], wanted: boolean) {
    const affected = new Set(ids);
    update({
      objects: wanted
        ? [...draft.objects, ...create(ids.filter((id) => !chosen.has(id)))]
        : draft.objects.filter((object) => !affected.has(idOf(object))),
    });
  }
  return { chosen, choose };
}

/** Selects topics or paths. One that is named as some metadata is, starts out with it. */
export function useLocationSelection(): Selection {
  const { draft, metadata } = useWizard();
  return useObjectSelection((locations) => {
    const nameOf = objectNamer(draft.objects, readsFiles(draft));
    return locations.map((location) => {
      const name = nameOf(location);
      return { name, location, metadata: (metadata.get(location) ?? metadata.get(name))?.name };
    });
  });
}

export function RefreshButton({ query }: { query: UseQueryResult }) {
  const { refresh } = useText(commonText);
  return (
    <Button
      type="text"
      aria-label={refresh}
      title={refresh}
      icon={<ReloadOutlined />}
      loading={query.isFetching}
      onClick={() => void query.refetch()}
    />
  );
}
