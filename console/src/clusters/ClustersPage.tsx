import { Badge, Button, Form, Input, Table } from 'antd';
import { useState } from 'react';
import { api } from '../api/client';
import { useClusters, useIsAdmin } from '../api/queries';
import type { Cluster, ClusterDraft } from '../api/types';
import { FormDialog } from '../components/FormDialog';
import { Loaded } from '../components/Loaded';
import { Page } from '../components/Page';
import { RowActions } from '../components/RowActions';
import { commonText } from '../i18n/common';
import { NONE } from '../i18n/format';
import { useText } from '../i18n/language';
import { clusterText } from './text';

export function ClustersPage() {
  const common = useText(commonText);
  const text = useText(clusterText);
  const isAdmin = useIsAdmin();
  const clusters = useClusters();
  const [edited, setEdited] = useState<Partial<Cluster>>();
  return (
    <Page
      title={common.clusters}
      subtitle={text.intro}
      actions={
        isAdmin && (
          <Button type="primary" onClick={() => setEdited({})}>
            {text.add}
          </Button>
        )
      }
    >
      <Loaded query={clusters}>
        {(rows) => (
          <Table<Cluster>
            rowKey="id"
            size="middle"
            pagination={false}
            dataSource={rows}
            locale={{ emptyText: text.none }}
            columns={[
              { title: common.name, dataIndex: 'name' },
              { title: text.url, dataIndex: 'url', render: (url: string) => <code>{url}</code> },
              {
                title: common.state,
                render: (_, { reachable, error }) => (
                  <>
                    <Badge
                      status={reachable ? 'success' : 'error'}
                      text={reachable ? text.running : text.unreachable}
                    />
                    <div className="muted prose">{error}</div>
                  </>
                ),
              },
              { title: text.version, render: (_, { version }) => version ?? NONE },
              {
                title: text.freeSlots,
                render: (_, { reachable, free_slots, slots }) => (reachable ? `${free_slots} / ${slots}` : NONE),
              },
              {
                title: common.actions,
                align: 'right',
                hidden: !isAdmin,
                render: (_, cluster) => (
                  <RowActions
                    name={cluster.name}
                    onEdit={() => setEdited(cluster)}
                    remove={() => api.deleteCluster(cluster.id)}
                  />
                ),
              },
            ]}
          />
        )}
      </Loaded>
      {edited && (
        <FormDialog<ClusterDraft>
          title={edited.name ?? text.add}
          initial={edited}
          send={(draft) => api.saveCluster(edited.id, draft)}
          onClose={() => setEdited(undefined)}
        >
          <Form.Item name="name" label={common.name} rules={[{ required: true }]}>
            <Input />
          </Form.Item>
          <Form.Item name="url" label={text.url} rules={[{ required: true }]}>
            <Input placeholder="http://jobmanager:8081" />
          </Form.Item>
        </FormDialog>
      )}
    </Page>
  );
}
