import { expect, request, type APIRequestContext } from '@playwright/test';
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { setting } from './servers';

export const PASSWORD = 'water under the desert';

/** A `karez serve --demo` of one test's own. Its API only sets the scene and clears it. */
export class Karez {
  private constructor(
    private readonly server: ChildProcess,
    private readonly client: APIRequestContext,
    readonly setupLink: URL,
    readonly data: string,
  ) {}

  static async start(data: string): Promise<Karez> {
    const server = spawn(setting('KAREZ_TEST_BINARY'), ['serve', '--listen', '127.0.0.1:0', '--data', data, '--demo'], {
      env: { ...process.env, HADOOP_USER_NAME: 'karez' },
    });
    const link = await new Promise<URL>((resolve, reject) => {
      const lines: string[] = [];
      for (const input of [server.stdout, server.stderr]) {
        createInterface({ input }).on('line', (line) => {
          lines.push(line);
          const found = /http:\S+\/setup#\S+/.exec(line);
          if (found) resolve(new URL(found[0]));
        });
      }
      server.on('error', reject).on('close', () => reject(new Error(`karez serve ended:\n${lines.join('\n')}`)));
    });
    return new Karez(server, await request.newContext({ baseURL: link.origin }), link, data);
  }

  /** Sets the admin's password, and returns the cookies of that login. */
  async setUp() {
    await this.call('POST', '/setup', { token: this.setupLink.hash.slice(1), password: PASSWORD });
    return (await this.client.storageState()).cookies;
  }

  private session = async () =>
    (await (await this.client.get('/api/session')).json()) as { setup_needed: boolean; csrf: string | null };

  async call<Answer>(method: string, path: string, data?: object): Promise<Answer> {
    const headers = { 'X-CSRF-Token': (await this.session()).csrf ?? '' };
    const answer = await this.client.fetch(`/api${path}`, { method, data, headers });
    const text = await answer.text();
    if (!answer.ok()) throw new Error(`${method} ${path}: ${answer.status()} ${text}`);
    return JSON.parse(text || 'null') as Answer;
  }

  connect(name: string, kind: string, options: object) {
    return this.call<{ id: number }>('POST', '/connections', { name, kind, options });
  }

  /** Deletes the tasks first, so that no replication slot stays. */
  async stop() {
    try {
      const { setup_needed, csrf } = await this.session();
      if (setup_needed) return;
      if (!csrf) await this.call('POST', '/session', { name: 'admin', password: PASSWORD });
      for (const { id } of await this.call<{ id: number }[]>('GET', '/tasks')) {
        await this.call('POST', `/tasks/${id}/stop`);
        await expect(() => this.call('DELETE', `/tasks/${id}?drop_state=true`)).toPass({ timeout: 60_000 });
      }
    } finally {
      if (this.server.kill()) await once(this.server, 'exit');
      await this.client.dispose();
    }
  }
}
