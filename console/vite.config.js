import { defineConfig } from 'vite';

export default defineConfig({
  // One bundle, since it is served from the binary and cached.
  build: {
    chunkSizeWarningLimit: 2000,
    reportCompressedSize: false,
    // The libraries' "use client" lines mean nothing without server rendering.
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
  // `npm run dev` uses the API of a running `karez serve`.
  server: { host: '127.0.0.1', proxy: { '/api': process.env.KAREZ_URL ?? 'http://127.0.0.1:8642' } },
  test: { include: ['src/**/*.test.ts'] },
});
