import { defineConfig } from "vite";

export default defineConfig({
  resolve: { tsconfigPaths: true },
  build: {
    // The content security policy allows no data: addresses.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 1000,
    reportCompressedSize: false,
    target: ["chrome123", "firefox128", "safari17.5"],
    rolldownOptions: { checks: { moduleLevelDirective: false, pluginTimings: false } },
  },
});
