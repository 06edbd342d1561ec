import type { ReactNode } from 'react';
import { Navigate, Route, Routes } from 'react-router';
import { LoginPage, SetupPage } from '../account/EntryPages';
import { TokensPage } from '../account/TokensPage';
import { UsersPage } from '../account/UsersPage';
import { useSession } from '../api/queries';
import type { User } from '../api/types';
import { ClustersPage } from '../clusters/ClustersPage';
import { Loaded } from '../components/Loaded';
import { NotFound } from '../components/Page';
import { NewSourcePage, SourcePage } from '../sources/SourcePage';
import { SourcesPage } from '../sources/SourcesPage';
import { TaskPage } from '../tasks/TaskPage';
import { TasksPage } from '../tasks/TasksPage';
import { EditTaskPage, NewTaskPage } from '../wizard/WizardPages';
import { Shell } from './Shell';

/** The login takes the place of any page, so that its address is still there afterwards. */
export function Routing() {
  return (
    <Loaded query={useSession()}>
      {({ setup_needed, user }) => (user ? <Pages user={user} /> : setup_needed ? <SetupPage /> : <LoginPage />)}
    </Loaded>
  );
}

function Pages({ user }: { user: User }) {
  const forAdmin = (page: ReactNode) => (user.role === 'admin' ? page : <Navigate to="/tasks" replace />);
  return (
    <Shell user={user}>
      <Routes>
        <Route path="/" element={<Navigate to="/tasks" replace />} />
        <Route path="/setup" element={<Navigate to="/tasks" replace />} />
        <Route path="/tasks" element={<TasksPage />} />
        <Route path="/tasks/new" element={forAdmin(<NewTaskPage />)} />
        <Route path="/tasks/:id" element={<TaskPage />} />
        <Route path="/tasks/:id/edit" element={forAdmin(<EditTaskPage />)} />
        <Route path="/sources" element={<SourcesPage />} />
        <Route path="/sources/new" element={forAdmin(<NewSourcePage />)} />
        <Route path="/sources/:id" element={<SourcePage />} />
        <Route path="/clusters" element={<ClustersPage />} />
        <Route path="/tokens" element={<TokensPage />} />
        <Route path="/users" element={forAdmin(<UsersPage />)} />
        <Route path="*" element={<NotFound />} />
      </Routes>
    </Shell>
  );
}
