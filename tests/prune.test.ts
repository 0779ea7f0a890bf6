import fc from "fast-check";
import { expect, test } from "vitest";
import { copyOf, mapNamed, sum } from "../src/arrays.js";
import { readText, SAMPLE_TEXT } from "../src/data/text.js";
import { evaluate } from "../src/infer/evaluate.js";
import { gpt } from "../src/models/gpt.js";
import { cutTo } from "../src/prune/remove.js";
import { channelImportance, channelTarget, fewestChannels, selectChannels } from "../src/prune/select.js";
import { openDevice } from "../src/runtime/device.js";
import { randomArrays } from "./numbers.js";

test("a cut keeps each block's best channels, in aligned widths that nearly fill the target and never pass it", () => {
  const block = fc.array(fc.nat(50), { minLength: 1, maxLength: 70, size: "max" });
  fc.assert(
    fc.property(fc.array(block, { minLength: 1, maxLength: 6 }), fc.nat(), (importance, pick) => {
      const available = importance.map(({ length }) => length);
      const fewest = fewestChannels(available);
      const target = fewest + (pick % (sum(available) - fewest + 1));
      const kept = selectChannels(importance, target);
      expect(target - kept.flat().length).toBeOneOf([0, 1, 2, 3, 4, 5, 6, 7]);
      kept.forEach((channels, index) => {
        expect(new Set(channels).size).toBeGreaterThanOrEqual(Math.min(4, available[index]));
        if (target >= 8 * kept.length && channels.length < available[index]) expect(channels.length % 8).toBe(0);
        const dropped = importance[index].filter((_, channel) => !channels.includes(channel));
        expect(Math.min(...channels.map((channel) => importance[index][channel]))).toBeGreaterThanOrEqual(
          Math.max(...dropped),
        );
      });
    }),
    { numRuns: 500 },
  );
});

test("channels compete across blocks, by norm times √μ", () => {
  const widths = (importance, target) => selectChannels(importance, target).map(({ length }) => length);
  expect(widths([Array(32).fill(1), Array(32).fill(2)], 40)).toEqual([8, 32]);
  expect(widths([Array(32).fill(1), Array(32).fill(1)], 32)).toEqual([16, 16]);
  expect(channelTarget(100, 0.29)).toBe(29);
  const params = {
    up: { shape: [2, 1], data: Float32Array.of(3, 5) },
    down: { shape: [1, 2], data: Float32Array.of(4, 12) },
  };
  expect(channelImportance([{ rows: ["up"], columns: ["down"], biases: [] }], params, [[1, 0.25]])).toEqual([[5, 6.5]]);
});

test("a cut model computes what the full one does with those channels zeroed, and its momenta are cut alike", async () => {
  const config = { type: "gpt", vocabulary: 256, context: 16, width: 12, heads: 2, hiddenWidths: [40, 40] };
  const { mlps, parameters } = gpt(config);
  const params = randomArrays(
    mapNamed(parameters, ({ shape }) => shape),
    "cut",
  );
  const state = { [`momentum/${mlps[1].columns[0]}`]: params[mlps[1].columns[0]] };
  const cut = cutTo(32, mlps, { step: 0, params, state, allocation: [Array(40).fill(1), Array(40).fill(1)] });
  expect(Object.values(cut.state)).toEqual([cut.params[mlps[1].columns[0]]]);

  const masked = mapNamed(params, copyOf);
  mlps.forEach(({ columns: [down] }, block) => {
    masked[down].data = masked[down].data.map((value, index) => (cut.kept[block].includes(index % 40) ? value : 0));
  });
  const lossOf = async (weights, hiddenWidths = [40, 40]) =>
    (
      await evaluate(await openDevice(), { config: { ...config, hiddenWidths }, params: weights }, [
        readText(SAMPLE_TEXT).subarray(0, 500),
      ])
    ).loss;
  const smaller = await lossOf(
    cut.params,
    cut.kept.map(({ length }) => length),
  );
  expect(smaller).toBeCloseTo(await lossOf(masked), 5);
  expect(smaller).not.toBeCloseTo(await lossOf(params), 2);
});
