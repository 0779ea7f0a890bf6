import { afterEach, describe, expect, test } from "vitest";
import { copyOf, filled, mapNamed, sum } from "../src/arrays.js";
import { adamw, bmuon, createOptimizer, InputError, muon, warmupCosine, warmupHold } from "../src/index.js";
import { expectClose, largest, largestGap, randomArray, randomArrays } from "./numbers.js";

const SHAPES = { gate: [32, 6], up: [32, 6], down: [6, 32], bias: [32], mix: [6, 6], table: [9, 6] };
const mlps = [{ rows: ["gate", "up"], columns: ["down"], biases: ["bias"] }];
const SPECS = {
  adamw: adamw({ lr: 0.01 }),
  muon: muon({ auxiliary: ["table"] }),
  "variance-muon": muon({ lr: 0.002, auxiliary: ["table"], variance: true }),
  switch: muon({ auxiliary: ["table"], switchAfter: 4 }),
  bmuon: bmuon({ mlps, keep: 0.5, annealSteps: 4, auxiliary: ["table"] }),
};
const start = randomArrays(SHAPES, "start");
const gradientAt = (step, scale = 1) => randomArrays(SHAPES, step, scale);
const only = (names, arrays) => Object.fromEntries(names.map((name) => [name, arrays[name]]));

const open = [];
afterEach(() => Promise.all(open.splice(0).map((optimizer) => optimizer.dispose())));

async function stepped(spec, steps, params = start) {
  const optimizer = await createOptimizer(spec, params);
  open.push(optimizer);
  for (const gradients of steps) await optimizer.step(gradients);
  return optimizer;
}
const paramsAfter = async (...args) => (await stepped(...args)).params();
const someSteps = (count, scale = 1) => Array.from({ length: count }, (_, step) => gradientAt(step, scale));

describe.each(["muon", "bmuon"])("%s", (kind) => {
  const matrices = ["gate", "up", "down", "mix"];

  test.each([1e-20, 1e-10, 1e8, 1e15])("takes the same steps with gradients scaled by %d", async (scale) => {
    const [scaled, plain] = [
      await paramsAfter(SPECS[kind], someSteps(7, scale)),
      await paramsAfter(SPECS[kind], someSteps(7)),
    ];
    expectClose(only(matrices, scaled), only(matrices, plain), 1e-5);
    expect(largestGap(plain.up.data, start.up.data)).toBeGreaterThan(0.02);
  });

  test.each(["fast", "classic", "exact"])("with %s polar, a zero gradient gives a zero update", async (polar) => {
    const spec = { ...SPECS[kind], polar, weightDecay: 0, mlpWeightDecay: 0 };
    expectClose(await paramsAfter(spec, someSteps(6, 0)), start, 0);
  });

  test("gives vectors and auxiliary matrices to AdamW alone", async () => {
    const names = ["bias", "table"];
    const routed = await paramsAfter({ ...SPECS[kind], auxiliaryLr: 0.01, mlpWeightDecay: 0 }, someSteps(3));
    expectClose(
      only(names, routed),
      only(names, await paramsAfter(adamw({ lr: 0.01, weightDecay: 0 }), someSteps(3))),
      0,
    );
  });
});

describe("the controls of the benchmark paper", () => {
  const matrices = ["gate", "up", "down", "mix"];

  test("Variance-Muon divides each polar factor by the root of its bias-corrected mean square", async () => {
    const options = { lr: 0.01, weightDecay: 0, shapeScale: "none", betas: [0.9, 0.8] };
    const expected = Array.from(start.up.data);
    const squares = expected.map(() => 0);
    let before = start.up.data;
    for (let steps = 1; steps <= 5; steps++) {
      const after = (await paramsAfter(muon({ ...options, lr: 1 }), someSteps(steps))).up.data;
      for (const index of expected.keys()) {
        const factor = before[index] - after[index];
        squares[index] = 0.8 * squares[index] + 0.2 * factor ** 2;
        expected[index] -= (0.01 * factor) / Math.sqrt(squares[index] / (1 - 0.8 ** steps));
      }
      before = after;
    }
    const { up } = await paramsAfter(muon({ ...options, variance: true }), someSteps(5));
    expect(largestGap(up.data, expected)).toBeLessThan(1e-5);
  });

  test("the switch is AdamW, and then a fresh Muon", async () => {
    const steps = someSteps(7);
    const halfway = await paramsAfter(adamw({ lr: 0.003, weightDecay: 0.1 }), steps.slice(0, 3));
    const switched = await paramsAfter(muon({ auxiliaryLr: 0.003, switchAfter: 3 }), steps);
    expectClose(only(matrices, switched), only(matrices, await paramsAfter(muon(), steps.slice(3), halfway)), 0);
    const unbroken = await paramsAfter(adamw({ lr: 0.003, weightDecay: 0 }), steps);
    expectClose(only(["bias"], switched), only(["bias"], unbroken), 0);
  });

  test("an excluded matrix takes AdamW with its weight decay, and the others Muon", async () => {
    const routed = await paramsAfter(muon({ auxiliaryLr: 0.003, exclude: ["mix"] }), someSteps(3));
    const adam = await paramsAfter(adamw({ lr: 0.003, weightDecay: 0.1 }), someSteps(3));
    expectClose(only(["mix", "up"], routed), { mix: adam.mix, up: (await paramsAfter(muon(), someSteps(3))).up }, 0);
  });
});

describe.each(Object.keys(SPECS))("%s", (kind) => {
  const spec = SPECS[kind];

  test.each([NaN, Infinity, -Infinity])("a gradient holding %d changes no weight and no state", async (value) => {
    // Step 5 is one at which BMuon shares out its budget.
    const optimizer = await stepped(spec, someSteps(5));
    const before = await optimizer.saveState();
    for (const name of ["up", "bias"]) {
      const bad = gradientAt(5);
      bad[name].data[3] = value;
      expect((await optimizer.step(bad)).applied).toBe(false);
    }
    expect(await optimizer.saveState()).toEqual(before);
    expect((await optimizer.step(gradientAt(5))).applied).toBe(true);
    expectClose(await optimizer.params(), await paramsAfter(spec, someSteps(6)), 0);
  });

  test("several gradients make one step on their mean", async () => {
    const [a, b] = someSteps(2);
    const mean = mapNamed(a, ({ shape, data }, name) => ({
      shape,
      data: data.map((x, i) => (x + b[name].data[i]) / 2),
    }));
    expectClose(
      await paramsAfter(spec, [
        [a, b],
        [b, a],
      ]),
      await paramsAfter(spec, [mean, mean]),
      1e-6,
    );
  });

  test("a restored optimizer ends bit for bit where an unbroken one does", async () => {
    const steps = someSteps(12);
    const restored = await stepped(spec, [], randomArrays(SHAPES, "other"));
    await restored.loadState(Buffer.from(await (await stepped(spec, steps.slice(0, 7))).saveState()));
    for (const gradients of steps.slice(7)) await restored.step(gradients);
    expect(await restored.saveState()).toEqual(await (await stepped(spec, steps)).saveState());
  });

  test("never writes to the caller's arrays, nor shares its own", async () => {
    const [params, steps] = [mapNamed(start, copyOf), someSteps(2)];
    const optimizer = await stepped(spec, [steps[0], steps], params);
    const seen = await optimizer.params();
    const snapshot = mapNamed(seen, copyOf);
    (await optimizer.params()).up.data.fill(9);
    expectClose(await optimizer.params(), snapshot, 0);
    await optimizer.step(steps[1]);
    expect([params, steps, seen]).toEqual([start, someSteps(2), snapshot]);
  });

  test("steps that are not awaited still run in order", async () => {
    const optimizer = await stepped(spec, []);
    await Promise.all(someSteps(6).map((gradients) => optimizer.step(gradients)));
    expectClose(await optimizer.params(), await paramsAfter(spec, someSteps(6)), 0);
  });
});

test("AdamW follows its definition, with a schedule and clipping", async () => {
  const lr = (step) => 0.01 * (step + 1);
  const steps = someSteps(8).map((gradients) => only(["mix"], gradients));
  let [weights, mean, square] = [[...start.mix.data], Array(36).fill(0), Array(36).fill(0)];
  steps.forEach(({ mix }, step) => {
    const gradient = [...mix.data].map((x) => x * Math.min(1, 3.4 / Math.hypot(...mix.data)));
    mean = mean.map((m, i) => 0.8 * m + 0.2 * gradient[i]);
    square = square.map((v, i) => 0.9 * v + 0.1 * gradient[i] ** 2);
    const direction = (i) => mean[i] / (1 - 0.8 ** (step + 1)) / (Math.sqrt(square[i] / (1 - 0.9 ** (step + 1))) + 0.1);
    weights = weights.map((w, i) => w * (1 - lr(step) * 0.3) - lr(step) * direction(i));
  });
  const spec = adamw({ lr, betas: [0.8, 0.9], eps: 0.1, weightDecay: 0.3, clip: 3.4 });
  expect(largestGap((await paramsAfter(spec, steps, only(["mix"], start))).mix.data, weights)).toBeLessThan(1e-6);
});

test.each([
  ["aspect", Math.sqrt(24 / 8)],
  ["rms", 0.2 * Math.sqrt(24)],
  ["none", 1],
])("a convolution kernel is orthogonalised and scaled (%s) by its flattened shape", async (shapeScale, scale) => {
  const spec = muon({ lr: 1, polar: "exact", shapeScale });
  const { kernel } = await paramsAfter(spec, [{ kernel: randomArray([24, 2, 2, 2], 1) }], {
    kernel: filled([24, 2, 2, 2], 0),
  });
  expect(kernel.shape).toEqual([24, 2, 2, 2]);
  expect(Math.hypot(...kernel.data)).toBeCloseTo(scale * Math.sqrt(8), 4);
});

test("matrices of one shape are never mixed", async () => {
  const steps = someSteps(3).map(({ gate, up }) => ({ gate, up: { ...up, data: up.data.map((x) => 1e6 * x) } }));
  const together = await paramsAfter(muon(), steps, only(["gate", "up"], start));
  for (const name of ["gate", "up"]) {
    const alone = await paramsAfter(
      muon(),
      steps.map((step) => only([name], step)),
      only([name], start),
    );
    expectClose(only([name], together), alone, 0);
  }
});

test("with the whole budget, BMuon is Muon", async () => {
  const whole = bmuon({ mlps: [{ ...mlps[0], biases: [] }], keep: 1, steps: 7, auxiliary: ["table"] });
  expectClose(await paramsAfter(whole, someSteps(7)), await paramsAfter(SPECS.muon, someSteps(7)), 0);
});

test("BMuon empties starved channels, and cuts gate, up, bias and down together", async () => {
  const busy = [1, 4, 9, 12, 17, 20, 25, 30];
  const steps = someSteps(200).map((gradients) =>
    mapNamed(gradients, ({ shape, data }, name) => {
      const channelOf = (index) => (name === "down" ? index % 32 : Math.floor(index / (shape[1] ?? 1)));
      return {
        shape,
        data: data.map((x, index) => (busy.includes(channelOf(index)) || !shape.includes(32) ? x : x * 1e-9)),
      };
    }),
  );
  const optimizer = await stepped(bmuon({ mlps, keep: 0.25, steps: 200 }), steps);
  expect(sum(optimizer.allocation()[0])).toBeCloseTo(8, 6);
  const [full, { params, kept, hiddenWidths }] = [await optimizer.params(), await optimizer.cut()];
  expect([kept, hiddenWidths]).toEqual([[busy], [8]]);
  expect(largest(full.up.data.subarray(0, 6))).toBeLessThan(0.01);

  const rows = (array, width) => busy.flatMap((row) => [...array.data.subarray(row * width, (row + 1) * width)]);
  const down = full.down.data.filter((_, index) => busy.includes(index % 32));
  const expected = { gate: { shape: [8, 6], data: rows(full.gate, 6) }, up: { shape: [8, 6], data: rows(full.up, 6) } };
  expectClose(
    params,
    { ...full, ...expected, bias: { shape: [8], data: rows(full.bias, 1) }, down: { shape: [6, 8], data: down } },
    0,
  );
});

test("the default MLP decay follows the run's length, and is capped on a short run", () => {
  const decay = (steps) => bmuon({ mlps, lr: 0.02, steps }).mlpWeightDecay;
  expect([decay(5000), decay(500), decay(3)].map((value) => +value.toFixed(9))).toEqual([0.05, 0.5, 5]);
  expect(bmuon({ mlps, steps: 500, weightDecay: 0.2 }).mlpWeightDecay).toBe(0.2);
});

test("the rate warms up, then falls along a cosine to its floor", () => {
  const rate = warmupCosine({ lr: 2, steps: 15, warmup: 0.25, floor: 0.1 });
  expect(largestGap([0, 3, 4, 9, 14, 99].map(rate), [0.5, 2, 2, 1.1, 0.2, 0.2])).toBeLessThan(1e-12);
});

test("the rate warms up, holds for a quarter of the other steps, then falls in a line to its floor", () => {
  const rate = warmupHold({ lr: 2, steps: 21, warmup: 0.2, floor: 0.1 });
  const expected = [0.5, 2, 2, 2, 1.85, 1.1, 0.2, 0.2];
  expect(largestGap([0, 3, 4, 8, 9, 14, 20, 99].map(rate), expected)).toBeLessThan(1e-12);
});

test.each([
  [() => stepped(muon({ lr: -1 }), []), "muon(lr)"],
  [() => stepped(muon({ weight_decay: 0 }), []), "weight_decay"],
  [() => stepped(bmuon({ mlps, keep: 0 }), []), "bmuon(keep)"],
  [() => stepped(muon({ auxiliary: ["head"] }), []), '"head", which is not a parameter'],
  [() => stepped(bmuon({ mlps, auxiliary: ["up"] }), []), '"up" twice'],
  [() => stepped(bmuon({ mlps: [{ rows: ["up"], columns: ["gate"] }] }), []), "needs [out, 32]"],
  [() => stepped(muon(), [], { w: { shape: [2, 2], data: new Float32Array(3) } }), '"w" has 3 values'],
  [() => stepped(muon(), [], { w: { shape: [2], data: [1, 2] } }), "Float32Array"],
  [() => stepped(muon(), [only(["up"], start)]), '"gate" is missing'],
  [() => stepped(muon(), [{ ...start, up: start.down }]), '"up" has shape [6,32], not [32,6]'],
  [() => stepped(muon({ lr: () => NaN }), []), "gave NaN at step 0"],
  [async () => (await stepped(muon(), [])).loadState(await (await stepped(adamw(), [])).saveState()), "does not fit"],
  [async () => (await stepped(SPECS.bmuon, [])).cut(0.05), "at least 4 channels"],
])("bad input is refused by name (%#)", async (attempt, message) => {
  const error = await (async () => attempt())().catch((thrown) => thrown);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toContain(message);
});
