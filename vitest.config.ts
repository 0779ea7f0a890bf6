import { defineConfig } from "vitest/config";

// The engine uses every core, so files take turns. The verbose reporter shows why a test was skipped.
export default defineConfig({
  test: {
    include: ["tests/**/*.test.ts"],
    fileParallelism: false,
    testTimeout: 300_000,
    hookTimeout: 300_000,
    reporters: ["verbose"],
  },
});
