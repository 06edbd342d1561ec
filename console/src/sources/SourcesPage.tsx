import { Button, Table, Tag } from 'antd';
import { useState } from 'react';
import { Link, useNavigate } from 'react-router';
import { api } from '../api/client';
import { useConnections, useIsAdmin } from '../api/queries';
import type { Connection } from '../api/types';
import { Loaded } from '../components/Loaded';
import { labelledOptions, matcher } from '../components/options';
import { Page } from '../components/Page';
import { RowActions } from '../components/RowActions';
import { SearchBox } from '../components/SearchBox';
import { commonText } from '../i18n/common';
import { useText } from '../i18n/language';
import { addressOf, usePlugins } from './kinds';
import { kindNames, sourceText, usageNames } from './text';

export function SourcesPage() {
  const common = useText(commonText);
  const text = useText(sourceText);
  const names = useText(kindNames);
  const usages = labelledOptions(useText(usageNames));
  const isAdmin = useIsAdmin();
  const navigate = useNavigate();
  const pluginsOf = usePlugins();
  const [search, setSearch] = useState('');
  const matches = matcher(search);
  const actions = (
    <>
      <SearchBox value={search} onChange={setSearch} />
      {isAdmin && (
        <Button type="primary" onClick={() => navigate('/sources/new')}>
          {text.add}
        </Button>
      )}
    </>
  );
  return (
    <Page title={common.sources} subtitle={text.intro} actions={actions}>
      <Loaded query={useConnections()}>
        {(connections) => (
          <Table<Connection>
            rowKey="id"
            size="middle"
            pagination={false}
            locale={{ emptyText: search ? common.nothing : text.none }}
            dataSource={connections.filter((row) => matches(`${row.name} ${names[row.kind]} ${addressOf(row)}`))}
            columns={[
              { title: common.name, render: (_, { id, name }) => <Link to={`/sources/${id}`}>{name}</Link> },
              { title: common.type, render: (_, { kind }) => names[kind] },
              { title: text.address, render: (_, row) => <code className="prose">{addressOf(row)}</code> },
              {
                title: text.usableFor,
                render: (_, { kind }) => (
                  <div className="toolbar">
                    {usages.map(({ value, label }) => pluginsOf(kind)[value] && <Tag key={value}>{label}</Tag>)}
                  </div>
                ),
              },
              {
                title: common.actions,
                align: 'right',
                hidden: !isAdmin,
                render: (_, { id, name }) => (
                  <RowActions
                    name={name}
                    onEdit={() => navigate(`/sources/${id}`)}
                    remove={() => api.deleteConnection(id)}
                  />
                ),
              },
            ]}
          />
        )}
      </Loaded>
    </Page>
  );
}
