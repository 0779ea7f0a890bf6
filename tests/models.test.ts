import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { fromBinary } from "@bufbuild/protobuf";
import { ModelProtoSchema } from "onnx-buf";
import { describe, expect, test } from "vitest";
import { PYTHON } from "../bench/python.js";
import { copyOf, mapNamed } from "../src/arrays.js";
import { readConfigFile } from "../src/cli/config-file.js";
import { openTokenizer } from "../src/data/open-tokenizer.js";
import { createForward } from "../src/infer/forward.js";
import { createReader } from "../src/infer/reader.js";
import { buildModel } from "../src/models/build.js";
import { parameterCount } from "../src/models/model.js";
import { route } from "../src/optim/routing.js";
import { channelsFor, cutModel } from "../src/prune/cut-model.js";
import { cutParams } from "../src/prune/remove.js";
import { openDevice } from "../src/runtime/device.js";
import { writeOnnx } from "../src/store/onnx-file.js";
import { planOf } from "../src/study/design.js";
import { optionsOf } from "../src/study/job.js";
import { newConfig } from "../src/train/architecture.js";
import { resolveSettings } from "../src/train/defaults.js";
import { runOptionsSchema } from "../src/train/options.js";
import { planRun } from "../src/train/plan.js";
import { at, read } from "./command.js";
import { largest, largestGap, randomArray, randomArrays } from "./numbers.js";
import { skipWithoutPython } from "./python.js";

const device = await openDevice();
const text = { type: "text", tokenizer: await openTokenizer("bytes") };
const images = { type: "images", channels: 3, height: 10, width: 7, classes: ["a", "b", "c"] };
const shared = { width: 24, hiddenWidths: [40, 21] };
const language = { ...shared, vocabulary: 256, context: 12 };
const CONFIGS = {
  gpt: { type: "gpt", ...language, heads: 2 },
  "gpt with biases": { type: "gpt", ...language, heads: 2, biases: true, gelu: "tanh", untied: true },
  llama: { type: "llama", ...language, heads: 6, keyValueHeads: 2, headWidth: 6, rotaryBase: 100 },
  vit: { type: "vit", ...shared, input: [3, 10, 7], patch: 4, heads: 3, outputs: 3 },
  mlp: { type: "mlp", ...shared, input: [3, 10, 7], outputs: 3 },
};

function randomModel(config) {
  const shapes = mapNamed(buildModel(config).parameters, ({ shape }) => shape);
  return { config, params: randomArrays(shapes, "weights", 0.5), preparation: config.input ? images : text };
}

function batchFor(config, count, length = 9) {
  if (config.input) return randomArray([count, ...config.input], "inputs");
  const { shape, data } = randomArray([count, length], "tokens", 127);
  return { shape, data: Int32Array.from(data, (value) => value + 128) };
}

async function logitsOf({ config, params }, batch) {
  const forward = await createForward(device, config);
  return (await forward.logits(params, batch).finally(forward.dispose)).data;
}

test.for([
  ["language-micro", "17.66", (muon) => expect((muon / 1e6).toFixed(2)).toBe("4.72")],
  ["language-small", "33.57", (muon) => expect((muon / 1e6).toFixed(2)).toBe("14.16")],
  ["vision", "2.70", (muon, all) => expect(all - muon).toBe(46_180)],
])(
  "examples/%s.yaml has the paper's %sM parameters, and its share under Muon",
  async ([name, millions, checkShare]) => {
    const path = fileURLToPath(new URL(`../examples/${name}.yaml`, import.meta.url));
    const options = await readConfigFile(path, runOptionsSchema);
    const preparation = options.tokenizer
      ? { type: "text", tokenizer: await openTokenizer(options.tokenizer) }
      : { ...images, height: 32, width: 32, classes: Array(100).fill("") };
    const data = { preparation, size: 45_000 };
    const settings = resolveSettings(options, data);
    const { config, spec } = planRun(settings, newConfig(settings, preparation), data);
    const { parameters } = buildModel(config);
    const routes = route(spec, parameters);
    const underMuon = Object.entries(parameters).filter(([key]) => routes[key].owner === "muon");
    expect((parameterCount(parameters) / 1e6).toFixed(2)).toBe(millions);
    checkShare(parameterCount(Object.fromEntries(underMuon)), parameterCount(parameters));
  },
);

test("retiring on images takes ordinary decay, but not in a version 1 study", () => {
  const data = { preparation: { ...images, height: 32, width: 32, classes: ["a", "b"] }, size: 45_000 };
  // 200 steps of a constant 0.01 sum to 2.
  const options = { steps: 200, warmup: 0, finalLr: 1 };
  const decayOf = (given) => planOf({ ...options, ...given }, data).spec.mlpWeightDecay;
  const inStudy = (stated) =>
    optionsOf(
      { stage: "confirm", strategy: "b", seed: 1, steps: 200 },
      { options: stated, cells: [{ strategy: "b" }] },
    );
  const cases = [{}, { weightDecay: 0.3 }, { retire: false }, inStudy({ schedule: "hold" }), inStudy({})];
  expect(cases.map(decayOf)).toEqual([0.1, 0.3, 2.5, 0.1, 0.75].map((decay) => expect.closeTo(decay, 9)));
});

describe.each(Object.entries(CONFIGS))("%s", (name, config) => {
  const model = randomModel(config);

  test("a cut model computes what the full one does with those channels zeroed", async () => {
    const { mlps } = buildModel(config);
    const ones = config.hiddenWidths.map((width) => Array(width).fill(1));
    const { kept } = cutParams(24, mlps, model.params, ones);
    const masked = mapNamed(model.params, copyOf);
    mlps.forEach(({ columns: [down] }, block) => {
      const stays = (index) => kept[block].includes(index % config.hiddenWidths[block]);
      masked[down].data = masked[down].data.map((value, index) => (stays(index) ? value : 0));
    });
    const batch = batchFor(config, 3);
    const cut = await logitsOf(cutModel(model, 24), batch);
    expect(largestGap(cut, await logitsOf({ config, params: masked }, batch))).toBeLessThan(1e-5);
    expect(largestGap(cut, await logitsOf(model, batch))).toBeGreaterThan(0.01);
  });

  test("a cut to a count of parameters meets it as closely as whole groups of channels can", () => {
    const all = parameterCount(model.params);
    for (const parameters of [all - 1, all - 1000, all - 2000]) {
      const { params } = cutModel(model, channelsFor(config, { parameters }));
      expect(parameterCount(params)).toBeLessThanOrEqual(parameters);
      expect(parameterCount(params)).toBeGreaterThan(parameters - 8 * 3 * config.width);
    }
    expect(() => channelsFor(config, { parameters: 100 })).toThrow(/Use \d+ or more/);
  });

  test("its ONNX file has standard operators, true widths and free sizes, and gives the same logits", async () => {
    const { input, output } = await writeOnnx(model, at(`${name}.onnx`));
    const { graph, opsetImport, metadataProps } = fromBinary(ModelProtoSchema, read(`${name}.onnx`));
    expect([...opsetImport, ...graph.node].every(({ domain }) => domain === "")).toBe(true);
    expect(graph.initializer.find((tensor) => tensor.name === "blocks.1.mlp.up").dims).toEqual([21n, 24n]);
    expect(JSON.parse(metadataProps[0].value)).toMatchObject({ version: 1, model: config });
    const session = await device.ort.InferenceSession.create(at(`${name}.onnx`));
    for (const batch of [batchFor(config, 1, 1), batchFor(config, 5, 12)]) {
      const data = config.input ? batch.data : BigInt64Array.from(batch.data, BigInt);
      const { [output]: logits } = await session.run({ [input]: new device.ort.Tensor(data, batch.shape) });
      expect(logits.dims).toEqual(config.input ? [batch.shape[0], 3] : [...batch.shape, 256]);
      expect(largestGap(logits.data, await logitsOf(model, batch))).toBeLessThan(1e-4);
    }
    await session.release();
  });

  if (config.input) return;
  test.each(["cpu", "wasm"])("on %s, the cache gives the logits of reading the whole window again", async (engine) => {
    const { data: tokens } = batchFor(config, 1, 20);
    const reader = await createReader(await openDevice({ device: engine }), config, model.params);
    // After 12 tokens the context is full, and the last 9 are carried over.
    for (const [from, to, windowStart] of [
      [0, 4, 0],
      [4, 5, 0],
      [5, 11, 0],
      [11, 12, 0],
      [12, 13, 4],
      [13, 14, 4],
    ]) {
      const window = tokens.slice(windowStart, to);
      const whole = await logitsOf(model, { shape: [1, window.length], data: window });
      expect(largestGap(await reader.read(tokens.subarray(from, to)), whole.slice(-256))).toBeLessThan(1e-5);
    }
    await reader.dispose();
  });
});

test("Python's onnxruntime gives our logits from every export", async ({ skip }) => {
  skipWithoutPython(skip);
  const jobs = [];
  for (const config of Object.values(CONFIGS)) {
    const [model, batch, path] = [randomModel(config), batchFor(config, 3, 7), at(`python-${jobs.length}.onnx`)];
    await writeOnnx(model, path);
    jobs.push({ path, shape: batch.shape, data: [...batch.data], ours: [...(await logitsOf(model, batch))] });
  }
  const script = fileURLToPath(new URL("onnx_logits.py", import.meta.url));
  const theirs = JSON.parse(execFileSync(PYTHON, [script], { input: JSON.stringify(jobs), encoding: "utf8" }));
  for (const [index, { ours }] of jobs.entries()) {
    expect(largest(ours)).toBeGreaterThan(0.1);
    expect(largestGap(ours, theirs[index])).toBeLessThan(1e-4);
  }
});
