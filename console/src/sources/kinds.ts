import { useKinds } from '../api/queries';
import type { Connection, Kind, KindInfo } from '../api/types';

const ADDRESS_FIELDS = ['url', 'bootstrap.servers', 'zookeeper_quorum', 'fs.defaultFS', 'working_directory'];

export function addressOf({ options }: Connection): string {
  return ADDRESS_FIELDS.flatMap((field) => options[field] ?? []).join(' ');
}

/** Finds the job plugins of a kind of data source, and so what it can be used for. */
export function usePlugins(): (kind: Kind | undefined) => KindInfo['plugins'] {
  const kinds = useKinds().data;
  return (kind) => kinds?.find((info) => info.kind === kind)?.plugins ?? {};
}
