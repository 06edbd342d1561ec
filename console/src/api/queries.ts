import { MutationCache, QueryCache, QueryClient, skipToken, useQuery } from '@tanstack/react-query';
import { api } from './client';
import { ProblemError } from './problem';

export const POLL_MS = 2000;

/** Starts the key of a query that makes the server ask a data source, which may be slow. */
export const REMOTE = 'remote';
const LISTING_FRESH_MS = 60_000;

/** A refusal may mean that the login has ended or changed, so the session is read again. */
function checkLogin(error: unknown): void {
  if (error instanceof ProblemError && [401, 403].includes(error.status)) {
    void queryClient.invalidateQueries({ queryKey: ['session'] }, { cancelRefetch: false });
  }
}

export const queryClient = new QueryClient({
  queryCache: new QueryCache({ onError: (error, query) => query.queryKey[0] !== 'session' && checkLogin(error) }),
  mutationCache: new MutationCache({ onError: checkLogin }),
  // The server is often on this very machine, so the browser being offline says nothing.
  defaultOptions: {
    queries: { retry: false, refetchOnWindowFocus: false, networkMode: 'always' },
    mutations: { networkMode: 'always' },
  },
});

/** Reads again what the server itself stores. Called after each change. */
export function refresh() {
  void queryClient.invalidateQueries({ predicate: ({ queryKey }) => queryKey[0] !== REMOTE });
}

export const useSession = () => useQuery({ queryKey: ['session'], queryFn: api.session, staleTime: Infinity });
export const useIsAdmin = () => useSession().data?.user?.role === 'admin';
export const useKinds = () => useQuery({ queryKey: ['kinds'], queryFn: api.kinds, staleTime: Infinity });
export const useCdcPresets = () => useQuery({ queryKey: ['presets'], queryFn: api.cdcPresets, staleTime: Infinity });
export const useConnections = () => useQuery({ queryKey: ['connections'], queryFn: api.connections });
export const useClusters = () => useQuery({ queryKey: ['clusters'], queryFn: api.clusters, refetchInterval: 10_000 });

export const useMetadata = (connection: number | undefined) =>
  useQuery({
    queryKey: ['metadata', connection],
    queryFn: connection === undefined ? skipToken : () => api.metadata(connection),
  });

function useListing<Answer>(connection: number | undefined, what: string[], list: (id: number) => Promise<Answer>) {
  return useQuery({
    queryKey: [REMOTE, connection, ...what],
    queryFn: connection === undefined ? skipToken : () => list(connection),
    staleTime: LISTING_FRESH_MS,
  });
}

export const useTables = (connection: number | undefined) => useListing(connection, ['tables'], api.tables);
export const useTopics = (connection: number | undefined) => useListing(connection, ['topics'], api.topics);
export const useFiles = (connection: number | undefined, path: string) =>
  useListing(connection, ['files', path], (id) => api.files(id, path));
export const useColumns = (connection: number | undefined, tables: string[]) =>
  useListing(connection, ['columns', ...tables], (id) => api.columns(id, tables));
