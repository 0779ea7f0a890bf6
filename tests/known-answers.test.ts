import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { mapNamed } from "../src/arrays.js";
import { bmuon, createOptimizer, muon } from "../src/index.js";
import { allocate } from "../src/optim/allocation.js";
import { expectClose, largestGap } from "./numbers.js";

// Computed in float64, independently of this code.
const { allocations, trajectories } = JSON.parse(
  readFileSync(new URL("fixtures/optimizers.json", import.meta.url), "utf8"),
);
const typed = (arrays) => mapNamed(arrays, ({ shape, data }) => ({ shape, data: Float32Array.from(data) }));

test.each(allocations)("allocation of $budget among $scores", ({ scores, budget, expected }) => {
  expect(largestGap(allocate(scores, budget), expected)).toBeLessThan(1e-10);
});

describe.each(["cpu", "wasm"])("on %s", (device) => {
  test.each(trajectories)("$name", async ({ options, params, gradients, expected }) => {
    const optimizer = await createOptimizer((options.mlps ? bmuon : muon)(options), typed(params), { device });
    for (const gradient of gradients) await optimizer.step(typed(gradient));
    expectClose(await optimizer.params(), expected.params, 1e-4);
    expect(largestGap(optimizer.allocation().flat(), expected.allocation.flat())).toBeLessThan(1e-4);
    await optimizer.dispose();
  });
});
