import { defineConfig } from "vitest/config";

export default defineConfig(({ mode }) => ({
  test: {
    include: [mode === "speed" ? "test/speed.ts" : "test/*.test.ts"],
    pool: "threads",
    testTimeout: 20_000,
    restoreMocks: true,
    unstubGlobals: true,
  },
}));
