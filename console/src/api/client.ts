import { plainProblem, ProblemError } from './problem';
import type * as T from './types';

const TABLES_PER_REQUEST = 200;

let csrf: string | null = null;

async function request<Answer = undefined>(method: string, path: string, body?: unknown): Promise<Answer> {
  const headers = new Headers();
  if (body !== undefined) headers.set('Content-Type', 'application/json');
  if (method !== 'GET' && csrf) headers.set('X-CSRF-Token', csrf);
  const response = await fetch(`/api${path}`, { method, headers, body: JSON.stringify(body) }).catch((error) => {
    throw new ProblemError(plainProblem('offline', String(error)));
  });
  const text = await response.text();
  if (!response.ok) throw new ProblemError(readProblem(text, response), response.status);
  return (text ? JSON.parse(text) : undefined) as Answer;
}

/** A proxy in front of the server may answer with something that is not a Problem. */
function readProblem(text: string, response: Response): T.Problem {
  try {
    const problem = JSON.parse(text) as T.Problem;
    if (problem.code) return problem;
  } catch {
    // The status is all that there is to tell.
  }
  return plainProblem('internal', `HTTP ${response.status} ${response.statusText}`);
}

const get = <Answer>(path: string) => request<Answer>('GET', path);
const post = <Answer = undefined>(path: string, body?: unknown) => request<Answer>('POST', path, body);
const remove = (path: string) => request('DELETE', path);
/** Creates, or replaces what has this id. */
const save = <Answer>(path: string, id: number | undefined, body: unknown) =>
  id === undefined ? post<Answer>(path, body) : request<Answer>('PUT', `${path}/${id}`, body);

function keepCsrf(session: T.Session): T.Session {
  csrf = session.csrf;
  return session;
}

async function columns(id: number, tables: string[]): Promise<T.TableColumns[]> {
  const found: T.TableColumns[] = [];
  for (let start = 0; start < tables.length; start += TABLES_PER_REQUEST) {
    const body = { tables: tables.slice(start, start + TABLES_PER_REQUEST) };
    found.push(...(await post<T.TableColumns[]>(`/connections/${id}/columns`, body)));
  }
  return found;
}

export const api = {
  session: () => get<T.Session>('/session').then(keepCsrf),
  setUp: (token: string, password: string) => post<T.Session>('/setup', { token, password }).then(keepCsrf),
  logIn: (name: string, password: string) => post<T.Session>('/session', { name, password }).then(keepCsrf),
  logOut: () => remove('/session'),
  changePassword: (current: string, password: string) => request('PUT', '/password', { current, password }),
  users: () => get<T.User[]>('/users'),
  saveUser: (id: number | undefined, user: Partial<T.User> & { password?: string }) => save<T.User>('/users', id, user),
  deleteUser: (id: number) => remove(`/users/${id}`),
  tokens: () => get<T.Token[]>('/tokens'),
  createToken: (name: string) => post<T.Token>('/tokens', { name }),
  deleteToken: (id: number) => remove(`/tokens/${id}`),

  kinds: () => get<T.KindInfo[]>('/connection-kinds'),
  connections: () => get<T.Connection[]>('/connections'),
  saveConnection: (id: number | undefined, draft: T.ConnectionDraft) => save<T.Connection>('/connections', id, draft),
  deleteConnection: (id: number) => remove(`/connections/${id}`),
  testConnection: ({ id, kind, options }: { id?: number; kind: T.Kind; options: T.Options }, usage?: T.Usage) =>
    post<T.ConnectionTest>('/connection-tests', { id, kind, options, usage }),
  tables: (id: number) => get<T.TableEntry[]>(`/connections/${id}/tables`),
  columns,
  topics: (id: number) => get<T.Topic[]>(`/connections/${id}/topics`),
  files: (id: number, path: string) => get<T.FileEntry[]>(`/connections/${id}/files?path=${encodeURIComponent(path)}`),
  sample: (id: number, from: T.SampleRequest) => post<{ records: string[] }>(`/connections/${id}/sample`, from),

  metadata: (connection: number) => get<T.Metadata[]>(`/connections/${connection}/metadata`),
  saveMetadata: (connection: number, id: number | undefined, draft: T.MetadataDraft) =>
    save<T.Metadata>(`/connections/${connection}/metadata`, id, draft),
  deleteMetadata: (connection: number, id: number) => remove(`/connections/${connection}/metadata/${id}`),
  cdcPresets: () => get<T.CdcPreset[]>('/cdc-presets'),
  infer: ({ format, delimiter }: T.MetadataDraft, sample: T.Sample) =>
    post<T.Inference>('/metadata/infer', { format, delimiter, ...sample }),
  preview: (metadata: T.MetadataDraft, sample: T.Sample) =>
    post<T.MetadataPreview>('/metadata/preview', { metadata, ...sample }),

  tasks: () => get<T.TaskSummary[]>('/tasks'),
  task: (id: number) => get<T.Task>(`/tasks/${id}`),
  saveTask: (id: number | undefined, draft: T.TaskDraft) => save<T.Task>('/tasks', id, draft),
  deleteTask: (id: number, dropState: boolean) => remove(`/tasks/${id}?drop_state=${dropState}`),
  command: (id: number, command: 'start' | 'run' | 'stop') => post(`/tasks/${id}/${command}`),
  resync: (id: number, table: string) => post(`/tasks/${id}/resync`, { table }),
  verify: (id: number) => post<T.Run>(`/tasks/${id}/verify`),
  backfill: (id: number, from: string, to: string) => post<{ times: string[] }>(`/tasks/${id}/backfill`, { from, to }),
  importTask: (name: string, text: string) => post<T.Task>('/task-imports', { name, text }),
  exportUrl: (id: number) => `/api/tasks/${id}/export`,
  nextTimes: (schedule: T.Schedule) => post<{ times: string[] }>('/schedule-previews', schedule),
  plans: (job: T.Job, task?: number) => post<T.TablePlan[]>('/plans', { job, task }),
  status: (id: number) => get<T.TaskStatus>(`/tasks/${id}/status`),
  runs: (id: number) => get<T.Run[]>(`/tasks/${id}/runs`),
  run: (id: number) => get<T.Run>(`/runs/${id}`),
  log: (run: number) => get<T.LogLine[]>(`/runs/${run}/log`),
  rejected: (id: number) => get<T.RejectedRow[]>(`/tasks/${id}/rejected`),
  rejectedUrl: (id: number) => `/api/tasks/${id}/rejected.csv`,

  clusters: () => get<T.Cluster[]>('/clusters'),
  saveCluster: (id: number | undefined, draft: T.ClusterDraft) => save<T.Cluster>('/clusters', id, draft),
  deleteCluster: (id: number) => remove(`/clusters/${id}`),
};
