import { UserOutlined } from '@ant-design/icons';
import { Button, Dropdown, Tag } from 'antd';
import { useEffect, useState, type ReactNode } from 'react';
import { Link, NavLink, useLocation, useNavigate } from 'react-router';
import { PasswordDialog } from '../account/PasswordDialog';
import { accountText, roles } from '../account/text';
import { api } from '../api/client';
import { useSession } from '../api/queries';
import type { User } from '../api/types';
import { useAction } from '../components/useAction';
import { commonText } from '../i18n/common';
import { useText } from '../i18n/language';
import { forgetAllDrafts } from '../wizard/useStoredDraft';
import { LanguageSwitch } from './LanguageSwitch';

export function Shell({ user, children }: { user: User; children: ReactNode }) {
  const common = useText(commonText);
  const text = useText(accountText);
  const role = useText(roles);
  const navigate = useNavigate();
  const version = useSession().data?.version;
  const [changingPassword, setChangingPassword] = useState(false);
  const { pathname } = useLocation();
  useEffect(() => {
    scrollTo(0, 0);
  }, [pathname]);
  const logOut = useAction(async () => {
    await api.logOut();
    // Leaves nothing of this user's in the browser: no draft, and no cached answer.
    forgetAllDrafts();
    location.assign('/');
  });
  const items = [
    { key: 'password', label: text.changePassword, onClick: () => setChangingPassword(true) },
    { key: 'tokens', label: text.tokens, onClick: () => navigate('/tokens') },
    { key: 'logOut', label: text.logOut, onClick: () => logOut.mutate() },
    { type: 'divider' as const },
    { key: 'version', label: `Karez ${version}`, disabled: true },
  ];
  return (
    <>
      <header className="header">
        <Link to="/tasks" className="brand">
          <img src="/logo.svg" alt="" />
          Karez
        </Link>
        <nav>
          <NavLink to="/tasks">{common.tasks}</NavLink>
          <NavLink to="/sources">{common.sources}</NavLink>
          <NavLink to="/clusters">{common.clusters}</NavLink>
          {user.role === 'admin' && <NavLink to="/users">{common.users}</NavLink>}
        </nav>
        {user.role === 'viewer' && <Tag>{role.viewer}</Tag>}
        <LanguageSwitch />
        <Dropdown trigger={['click']} menu={{ items }}>
          <Button type="text" icon={<UserOutlined aria-hidden />} data-testid="account-menu">
            {user.name}
          </Button>
        </Dropdown>
      </header>
      <main>{children}</main>
      {changingPassword && <PasswordDialog onClose={() => setChangingPassword(false)} />}
    </>
  );
}
