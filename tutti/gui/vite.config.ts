import { defineConfig } from "vite";

export default defineConfig({
  resolve: { tsconfigPaths: true },
  build: {
    // The content security policy allows no data: addresses.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 2000,
    reportCompressedSize: false,
    target: ["chrome123", "firefox128", "safari17.5"],
    rolldownOptions: {
      // With one script, every page still opens while the daemon restarts or is upgraded.
      output: { codeSplitting: false },
      checks: { moduleLevelDirective: false, pluginTimings: false },
    },
  },
});
