// Starts peer.py on the same initial weights, batches and rates as a run of ours.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import type { Named, NdArray } from "../src/arrays.js";
import { trainingBatches } from "../src/data/batches.js";
import type { Split } from "../src/data/split.js";
import { rateAt } from "../src/optim/schedule.js";
import { readTensors, writeTensors } from "../src/store/files.js";
import { freshState } from "../src/train/loop.js";
import type { Plan } from "../src/train/plan.js";

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

/** The Python that has PyTorch, if there is one. */
export const PYTHON = process.env.MUONKIT_PYTHON ?? [here("../.peer/bin/python")].find(existsSync);

export interface Peer {
  build: string;
  steps(count: number): Promise<{ loss: number; seconds: number }[]>;
  finish(): Promise<{ uncut: number; cut: number }>;
  weights(): Promise<Named<NdArray>>;
  close(): Promise<void>;
}

async function writeJob(folder: string, plan: Plan, split: Split, threads: number): Promise<void> {
  const { settings, spec } = plan;
  const steps = [...Array(settings.steps).keys()];
  const batches = steps.map(trainingBatches(split.train, settings, settings.seed));
  const stacked = (side: "inputs" | "targets"): NdArray => ({
    shape: [steps.length, settings.batch, settings.context],
    data: Float32Array.from(batches.flatMap((batch) => [...batch[side].data])),
  });
  const data: Named<NdArray> = { inputs: stacked("inputs"), targets: stacked("targets") };
  for (const [index, passage] of split.validation.entries()) {
    data[`validation${index}`] = { shape: [passage.length], data: Float32Array.from(passage) };
  }
  await writeTensors(join(folder, "data.safetensors"), { tensors: data, metadata: {} });
  await writeTensors(join(folder, "start.safetensors"), { tensors: freshState(plan).optimizer.params, metadata: {} });
  const adamLr = ("auxiliaryLr" in spec && spec.auxiliaryLr) || spec.lr;
  const [rates, adamRates] = [spec.lr, adamLr].map((lr) => steps.map((step) => rateAt(lr, step)));
  writeFileSync(join(folder, "job.json"), JSON.stringify({ ...settings, ...spec, threads, rates, adamRates }));
}

export async function startPeer(plan: Plan, split: Split, threads: number): Promise<Peer> {
  if (!PYTHON) throw new Error("PyTorch was not found. Run bench/install-peer, or set MUONKIT_PYTHON.");
  const folder = mkdtempSync(join(tmpdir(), "muonkit-peer-"));
  await writeJob(folder, plan, split, threads);
  const child = spawn(PYTHON, [here("peer.py"), folder], { stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const answer = async <T>(request?: string): Promise<T> => {
    if (request) child.stdin.write(`${request}\n`);
    const { done, value } = await lines.next();
    if (done) throw new Error("The PyTorch peer ended early.");
    return JSON.parse(value);
  };
  const { torch, blas } = await answer<{ torch: string; blas: string }>();
  return {
    build: `PyTorch ${torch} with ${blas}`,
    steps: (count) => answer(`steps ${count}`),
    finish: () => answer("finish"),
    async weights() {
      await answer("save");
      return readTensors(join(folder, "peer.safetensors")).tensors;
    },
    async close() {
      child.stdin.end();
      await once(child, "exit");
      rmSync(folder, { recursive: true });
    },
  };
}
