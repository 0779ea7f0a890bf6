import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { prepareJob } from "../bench/jobs.js";
import { sum } from "../src/arrays.js";
import { splitText } from "../src/data/split.js";
import { evaluate } from "../src/infer/evaluate.js";
import { highest, sample } from "../src/infer/sample.js";
import { openDevice } from "../src/runtime/device.js";
import { loadModel } from "../src/store/model-folder.js";
import { freshState, runLoop } from "../src/train/loop.js";
import { at, json, metrics, muonkit, put, read, SPEECHES, TINY } from "./command.js";
import { expectClose } from "./numbers.js";

const text = Buffer.from(SPEECHES);
const tinyJob = (given) => prepareJob({ width: 16, heads: 2, layers: 2, context: 16, batch: 4, ...given });
const validationOf = (tokens, context) => ({ passages: splitText(tokens, context).validation, context });

const trained = await json(`train --out run ${TINY} --steps 100`);

test("a run ends at the size asked for, in a folder that reloads to the loss it reported", async () => {
  expect(readdirSync(at("run"))).toEqual(["config.json", "metrics.jsonl", "model.safetensors", "report.html"]);
  expect(trained).toMatchObject({ status: "finished", device: "cpu", resumedFromStep: 0 });
  expect(sum(trained.hiddenWidths)).toBe(32);
  const model = await loadModel(at("run"));
  expect(model.config.hiddenWidths).toEqual(trained.hiddenWidths);
  expect(sum(Object.values(model.params).map(({ data }) => data.length))).toBe(trained.parameters);
  expect((await evaluate(await openDevice(), model, validationOf(text, 16))).loss).toBeCloseTo(trained.valLoss, 6);
  expect(read("run", "config.json").toString()).not.toMatch(/[\\/]/);
});

test("the metrics count tokens and time, and show the channels retiring in stages", () => {
  const rows = metrics("run");
  expect(rows.map(({ step, tokens }) => [step, tokens])).toEqual(
    Array.from({ length: 21 }, (_, row) => [5 * row, 320 * row]),
  );
  expect([...new Set(rows.map(({ hiddenWidths }) => sum(hiddenWidths)))]).toEqual([128, 104, 56, 32]);
  expect(rows.at(-1)).toMatchObject({ version: 1, trainSeconds: trained.trainSeconds, budgets: trained.hiddenWidths });
  for (const row of rows.slice(1)) expect(row.optimizerSeconds).toBeLessThan(row.trainSeconds);
});

test("at equal steps Muon beats AdamW, and BMuon at a quarter of the channels is within 4% of Muon", async () => {
  const loss = {};
  for (const optimizer of ["adamw", "muon", "bmuon"]) {
    loss[optimizer] = 0;
    // One seed moves BMuon's gap by half a percent.
    for (const seed of [1, 2, 3]) {
      const flags = `--optimizer ${optimizer} --seed ${seed} --width 64 --layers 2 --steps 400 --eval-every 400`;
      loss[optimizer] += (await json(`train --out ${optimizer}-${seed} ${flags}`)).valLoss / 3;
    }
  }
  expect(loss.muon).toBeLessThan(0.97 * loss.adamw);
  expect(loss.bmuon).toBeLessThan(1.04 * loss.muon);
  expect(new Set(Object.keys(loss).map((name) => metrics(`${name}-1`)[0].valLoss)).size).toBe(1);
});

test("--no-retire saves the full width, with the starved channels emptied", async () => {
  expect((await json(`train --out paper ${TINY} --steps 300 --no-retire`)).hiddenWidths).toEqual([64, 64]);
  expect(sum(metrics("paper").at(-1).budgets)).toBeCloseTo(32, 6);
  const { params } = await loadModel(at("paper"));
  const norms = [0, 1].flatMap((layer) =>
    Array.from({ length: 64 }, (_, row) =>
      Math.hypot(...params[`blocks.${layer}.mlp.up`].data.subarray(16 * row, 16 * row + 16)),
    ),
  );
  norms.sort((a, b) => a - b);
  expect(norms[50]).toBeLessThan(0.1 * norms[110]);
});

test("on a short text, the saved weights are the best validated ones of the final size", async () => {
  put("short.txt", SPEECHES.slice(0, 1500));
  const result = await json("train short.txt --out short --width 32 --layers 2 --context 32 --batch 8 --steps 500");
  const rows = metrics("short");
  const best = rows.filter(({ hiddenWidths }) => sum(hiddenWidths) === 64).sort((a, b) => a.valLoss - b.valLoss)[0];
  expect([result.savedStep, result.valLoss]).toEqual([best.step, best.valLoss]);
  expect(result.valLoss).toBeLessThan(0.8 * rows.at(-1).valLoss);
  const heldOut = validationOf(read("short.txt"), 32);
  expect((await evaluate(await openDevice(), await loadModel(at("short")), heldOut)).loss).toBeCloseTo(best.valLoss, 6);
});

test.each([
  "--steps 1",
  "--steps 3 --keep 0.3 --hidden 37",
  "--steps 7 --keep 1",
  "--steps 4 --context 1 --batch 1 --polar exact",
])("%s trains and keeps within its share", async (flags) => {
  const { hiddenWidths, valLoss, out } = await json(`train ${TINY} ${flags}`);
  const { keep, hidden } = JSON.parse(read(out, "config.json")).training.settings;
  expect(sum(hiddenWidths)).toBeLessThanOrEqual(2 * hidden * keep);
  expect(sum(hiddenWidths)).toBeGreaterThan(2 * hidden * keep - 8);
  expect(valLoss).toBeLessThan(6);
});

test("accumulating two half batches is one step on the whole batch", async () => {
  const weights = async (given) => {
    const { plan, dataset } = await tinyJob({ steps: 3, optimizer: "muon", ...given });
    return (await runLoop(await openDevice(), plan, dataset, freshState(plan))).model.params;
  };
  expectClose(await weights({ batch: 2, accumulate: 2 }), await weights({ batch: 4 }), 1e-4);
});

test("the tied embedding takes one AdamW step, and nothing from Muon", async () => {
  const { plan, dataset } = await tinyJob({ steps: 1, optimizer: "muon", auxiliaryLr: 0.01 });
  const { model } = await runLoop(await openDevice(), plan, dataset, freshState(plan));
  const before = freshState(plan).optimizer.params.tokens.data;
  const moves = model.params.tokens.data.map((value, index) => Math.abs(value - before[index])).sort();
  // AdamW's first step moves each weight by its rate.
  expect(moves[moves.length / 2]).toBeCloseTo(0.01, 4);
  expect(moves.at(-1)).toBeLessThan(0.010001);
});

test("the clock counts rebuilding the graph, and nothing of validation, logging or saving", async () => {
  // A clock that only moves when told to: a second for each graph built, a millisecond for each run, a minute a hook.
  let now = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now);
  const real = await openDevice();
  const create = async (...args) => {
    const session = await real.ort.InferenceSession.create(...args);
    now += 1000;
    const run = (feeds) => {
      now += 1;
      return session.run(feeds);
    };
    return { run, release: () => session.release() };
  };
  const device = { ...real, ort: { Tensor: real.ort.Tensor, InferenceSession: { create } } };
  const slowly = async () => {
    now += 60_000;
  };
  const tallyOf = async (given) => {
    const { plan, dataset } = await tinyJob({ steps: 20, ...given });
    const brief = { ...dataset, validation: () => validationOf(text.subarray(0, 900), 16) };
    const hooks = { onMetrics: slowly, saveCheckpoint: slowly, checkpointDue: () => true };
    const { tally } = await runLoop(device, plan, brief, freshState(plan), hooks);
    return [tally.trainSeconds, tally.optimizerSeconds].map((seconds) => +seconds.toFixed(6));
  };
  try {
    expect(await tallyOf({ optimizer: "muon", evalEvery: 1 })).toEqual([0.04, 0.02]);
    expect(await tallyOf({ optimizer: "muon", evalEvery: 20 })).toEqual([0.04, 0.02]);
    // Stages at steps 2 and 3 rebuild three graphs, and the last, at step 4, two. Step 0 scores the channels.
    expect(await tallyOf({ evalEvery: 1 })).toEqual([8.041, 8.021]);
  } finally {
    clock.mockRestore();
  }
});

test("without --json it shows progress, the sizes, the loss and a sample, in a new folder each time", async () => {
  put("notes/a.txt", SPEECHES.slice(0, 5000));
  const { stdout, stderr } = await muonkit(`train notes ${TINY} --steps 20`);
  expect(stderr).toMatch(/20\/20 \| loss [\d.]+ \| [\d,]+ tok\/s \| 32 channels \| 0s left/);
  expect(stdout).toMatch(
    /Saved runs.notes\n.*Parameters.*\n.*32 of 128.*\n.*Validation loss.*step 20 of 20[\s\S]*Sample\n[\s\S]{100}/,
  );
  expect((await json(`train notes ${TINY} --steps 2`)).out).toMatch(/notes-2$/);
});

test("the rate holds and then falls in a line to a hundredth, unless a cosine is asked for", async () => {
  await json(`train --out cosine ${TINY} --steps 100 --schedule cosine`);
  const ratesOf = (run) => [25, 100].map((step) => metrics(run).find((row) => row.step === step).lr);
  expect(ratesOf("run")).toEqual([0.02, 0.0002].map((rate) => expect.closeTo(rate, 12)));
  expect(ratesOf("cosine")).toEqual([0.01807, 0.0002].map((rate) => expect.closeTo(rate, 5)));
});

test.each([
  [{ steps: 500 }, 0.02],
  [{ steps: 1500 }, 0.014],
  [{ steps: 4000, optimizer: "muon" }, 0.01],
  [{ steps: 4000, optimizer: "adamw", width: 128 }, 0.005],
  [{ steps: 4000, lr: 0.03 }, 0.03],
])("on text, the rate for %j is %d", async (given, lr) => {
  expect((await tinyJob(given)).plan.settings.lr).toBe(lr);
});

test("a run inside the data's folder is not read as data", async () => {
  put("corpus/a.txt", SPEECHES.slice(0, 5000));
  for (const out of ["corpus/one", "corpus/two"]) await json(`train corpus --out ${out} ${TINY} --steps 2`);
  expect(read("corpus/two/model.safetensors")).toEqual(read("corpus/one/model.safetensors"));
});

test("a config file gives the run that the flags give, and flags override it", async () => {
  put(
    "run.yaml",
    "\ufeffWidth: 16\r\nheads: 2\r\nlayers: 2\r\ncontext: 16\r\nbatch: 4\r\nsteps: 7\r\nfinal-lr: '1e-2'\r\n",
  );
  await json("train --out configured --config run.yaml --steps 100");
  expect(read("configured", "model.safetensors")).toEqual(read("run", "model.safetensors"));
});

test("eval is the mean over windows that do not overlap, the short last one included", async () => {
  const lossOf = (from, to) => json(`eval run ${put(`${from}-${to}.txt`, SPEECHES.slice(from, to))}`);
  const [whole, first, rest] = [await lossOf(0, 22), await lossOf(0, 17), await lossOf(16, 22)];
  expect([whole.tokens, first.tokens, rest.tokens]).toEqual([21, 16, 5]);
  expect(whole.loss).toBeCloseTo((16 * first.loss + 5 * rest.loss) / 21, 6);
});

test("generate continues what the model learned, past its context, and follows its seed", async () => {
  const line = "The quick brown föx jumps over the lazy dog.\n";
  put("fox.txt", line.repeat(200));
  await json(`train fox.txt --out fox ${TINY} --width 32 --batch 16 --steps 200`);
  const { text: written } = await json("generate fox The --temperature 0 --tokens 89");
  expect(written).toBe(line.repeat(2));
  const drawn = async (seed) => (await json(`generate run We --seed ${seed} --tokens 40`)).text;
  expect(await drawn(1)).toBe(await drawn(1));
  expect(await drawn(1)).not.toBe(await drawn(2));
});

test("sampling follows the temperature and top-k", () => {
  const logits = Float32Array.from([1, 4, 3, 2], Math.log);
  const counts = (sampling) => {
    const draws = Array.from({ length: 210 }, (_, index) => sample(logits, sampling, (index + 0.5) / 210));
    return [0, 1, 2, 3].map((token) => draws.filter((draw) => draw === token).length);
  };
  expect(counts({ temperature: 1 })).toEqual([21, 84, 63, 42]);
  expect(counts({ temperature: 0.5 })).toEqual([7, 112, 63, 28]);
  expect(counts({ temperature: 1, topK: 2 })).toEqual([0, 120, 90, 0]);
  fc.assert(
    fc.property(
      fc.array(fc.nat(20), { minLength: 1, size: "medium" }),
      fc.integer({ min: 1, max: 30 }),
      (values, k) => {
        const found = highest(Float32Array.from(values), k).map((index) => values[index]);
        expect(found).toEqual(values.toSorted((a, b) => b - a).slice(0, k));
      },
    ),
  );
});

test("control characters reach the terminal as text, and JSON whole", async () => {
  const args = ["generate", "run", "\x1b[2J\x9b", "--tokens", "200", "--temperature", "100"];
  for (const extra of [[], ["--json"]])
    expect((await muonkit([...args, ...extra])).stdout).not.toMatch(/[^\P{Cc}\n\t]/u);
  expect(JSON.parse((await muonkit([...args, "--json"])).stdout).text.slice(0, 5)).toBe("\x1b[2J\x9b");
});

test("without the native package it trains on WebAssembly to the same loss, and says so", async () => {
  const hook = `export const resolve = (name, context, next) => next(name.replace("onnxruntime-node", "not-installed"), context)`;
  const url = (code) => `data:text/javascript,${encodeURIComponent(code)}`;
  const node = ["--import", url(`import { register } from "node:module"; register(${JSON.stringify(url(hook))})`)];
  const { stdout, stderr } = await muonkit(`train --out wasm ${TINY} --steps 10 --json`, { node });
  expect(stderr).toMatch(/WebAssembly.*ONNXRUNTIME_NODE_INSTALL=skip/);
  expect(JSON.parse(stdout).device).toBe("wasm");
  expect(JSON.parse(stdout).valLoss).toBeCloseTo((await json(`train --out native ${TINY} --steps 10`)).valLoss, 3);
  expect(await muonkit("eval run run/config.json --device cpu", { node })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("onnxruntime-node"),
  });
});

test("the engine's telemetry is off unless the user turns it on", async () => {
  const probe = `process.on("exit", () => console.error("telemetry off:", process.env.ORT_DISABLE_TELEMETRY))`;
  const options = {
    node: ["--import", `data:text/javascript,${probe}`],
    env: { PATH: process.env.PATH, HOME: at("home") },
  };
  put("home/.profile", "");
  expect(await muonkit("generate run --tokens 1", options)).toMatchObject({ code: 0, stderr: "telemetry off: 1\n" });
  // With telemetry on, the engine stores a device identifier here.
  expect(readdirSync(at("home"))).toEqual([".profile"]);
});

test("a worker, which cannot turn telemetry off, is not given the native engine", () => {
  const module = JSON.stringify(new URL("../dist/runtime/device.js", import.meta.url));
  const inWorker = `import(${module}).then((m) => m.openDevice({}, console.log)).then(({ name }) => console.log(name))`;
  const script = `new (require("node:worker_threads").Worker)(${JSON.stringify(inWorker)}, { eval: true })`;
  const output = (env) => execFileSync(process.execPath, ["-e", script], { env, encoding: "utf8" });
  expect(output({})).toMatch(/ORT_DISABLE_TELEMETRY=1.\nwasm\n$/);
  expect(output({ ORT_DISABLE_TELEMETRY: "1" })).toBe("cpu\n");
});
