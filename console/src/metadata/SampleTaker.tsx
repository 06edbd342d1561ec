import { useMutation } from '@tanstack/react-query';
import { Alert, AutoComplete, Button } from 'antd';
import { useState } from 'react';
import { api } from '../api/client';
import { problemOf } from '../api/problem';
import { useFiles, useTopics } from '../api/queries';
import type { Connection } from '../api/types';
import { plainOptions } from '../components/options';
import { ProblemAlert } from '../components/ProblemAlert';
import { useText } from '../i18n/language';
import { metadataText } from './text';

interface Props {
  connection: Connection;
  initial?: string;
  encoding?: string;
  onTaken: (records: string[]) => void;
}

/** Reads a few records from a topic or a file. A path is completed one folder at a time, as in a shell. */
export function SampleTaker({ connection, initial = '', encoding, onTaken }: Props) {
  const text = useText(metadataText);
  const isKafka = connection.kind === 'kafka';
  const [location, setLocation] = useState(initial);
  const topics = useTopics(isKafka ? connection.id : undefined).data;
  const files = useFiles(isKafka ? undefined : connection.id, location.split('/').slice(0, -1).join('/')).data;
  const suggestions = topics?.map(({ name }) => name) ?? files?.map(({ path, folder }) => (folder ? `${path}/` : path));
  const taking = useMutation({
    mutationFn: () =>
      api.sample(connection.id, isKafka ? { topic: location } : { path: location.replace(/\/$/, ''), encoding }),
    onSuccess: ({ records }) => records.length > 0 && onTaken(records),
  });
  const label = isKafka ? text.topic : text.file;
  return (
    <>
      <div className="inline">
        <AutoComplete
          className="grow"
          aria-label={label}
          placeholder={label}
          showSearch={{ filterOption: true }}
          options={plainOptions(suggestions ?? [])}
          value={location}
          onChange={setLocation}
        />
        <Button disabled={!location} loading={taking.isPending} onClick={() => taking.mutate()}>
          {text.take}
        </Button>
      </div>
      {taking.error && <ProblemAlert problem={problemOf(taking.error)} />}
      {taking.data?.records.length === 0 && <Alert type="info" showIcon title={text.emptySample} />}
    </>
  );
}
