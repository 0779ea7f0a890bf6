import { expect, test } from "vitest";
import { PYTHON, startPeer } from "../bench/peer.js";
import { splitText } from "../src/data/split.js";
import { readText, SAMPLE_TEXT } from "../src/data/text.js";
import { openDevice } from "../src/runtime/device.js";
import { freshState, runLoop } from "../src/train/loop.js";
import { planRun } from "../src/train/plan.js";
import { resolveSettings } from "../src/train/settings.js";
import { expectClose, largestGap } from "./numbers.js";

// PyTorch brings its own layers, gradients, AdamW and safetensors reader and writer.
test.for(["adamw", "muon", "bmuon"])("twelve steps of %s end where PyTorch's do", async (optimizer, { skip }) => {
  skip(
    !PYTHON && !process.env.MUONKIT_REQUIRE_PEERS,
    "skipped, as it needs Python with PyTorch: run bench/install-peer",
  );
  const text = readText(SAMPLE_TEXT).subarray(0, 20_000);
  const shape = { width: 36, heads: 3, layers: 2, context: 20, batch: 5 };
  const plan = planRun(
    resolveSettings({ ...shape, optimizer, retire: false, steps: 12, lr: 0.004 }, text.length),
    text.length,
  );
  const split = splitText(text, shape.context);
  const losses = [];
  const { model } = await runLoop(await openDevice(), plan, split, freshState(plan), {
    onStep: ({ loss }) => losses.push(loss),
  });

  const peer = await startPeer(plan, split, 1);
  const [steps, { uncut }, weights] = [await peer.steps(12), await peer.finish(), await peer.weights()];
  await peer.close();
  expect(
    largestGap(
      losses,
      steps.map(({ loss }) => loss),
    ),
  ).toBeLessThan(1e-5);
  expect(model.valLoss).toBeCloseTo(uncut, 5);
  expectClose(model.params, weights, 1e-4);
});
