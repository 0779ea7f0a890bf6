// Trains on a text, into a run folder.
import { existsSync, mkdirSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import type * as z from "zod";
import { type Split, shortestText, splitText } from "../data/split.js";
import { readText } from "../data/text.js";
import { InputError } from "../errors.js";
import { positive, whole } from "../fields.js";
import { gpt } from "../models/gpt.js";
import { parameterCount } from "../models/model.js";
import { type Device, deviceSchema, openDevice } from "../runtime/device.js";
import { removeFile } from "../store/files.js";
import { lockFolder } from "../store/lock.js";
import { holdsRun, RUN_FILES, writeConfig, writeWeights } from "../store/model-folder.js";
import { readCheckpoint, writeCheckpoint } from "./checkpoint.js";
import { freshState, type Hooks, runLoop } from "./loop.js";
import { checkMemory } from "./memory.js";
import { appendMetrics, rewindMetrics } from "./metrics.js";
import { type Plan, planRun } from "./plan.js";
import { checkSameRun, fingerprintOf, type RunRecord, type RunResult, runToResume, sha256 } from "./run-record.js";
import { resolveSettings, settingsSchema } from "./settings.js";
import { configOf } from "./trainer.js";

const CHECKPOINT_MS = 10_000;
/** A large model is saved less often, so that saving stays under a twentieth of the run. */
const TRAINING_PER_SAVING = 20;

export const trainOptionsSchema = settingsSchema.partial().extend({
  ...deviceSchema.shape,
  maxMinutes: positive().optional().describe("stop after this long, and save a model and a checkpoint to resume"),
  checkpointEvery: whole(1, 10_000_000).optional().describe("steps between checkpoints (default: every ten seconds)"),
});

export type TrainOptions = z.output<typeof trainOptionsSchema>;

export interface TrainJob {
  data: string;
  out: string;
  options: TrainOptions;
  resume?: boolean;
  /** Stops after the step under way, as `maxMinutes` does. */
  signal?: AbortSignal;
  onNote?(note: string): void;
  onStart?(run: PreparedRun, step: number): void;
  onStep?: Hooks["onStep"];
}

export interface PreparedRun {
  record: RunRecord;
  plan: Plan;
  split: Split;
  device: Device;
}

export type TrainedRun = PreparedRun & { record: { result: RunResult }; resumedFromStep: number };

export async function train(job: TrainJob): Promise<TrainedRun> {
  const { out, resume = false } = job;
  const deadline = performance.now() + (job.options.maxMinutes ?? Infinity) * 60_000;
  if (resolve(job.data) === resolve(out))
    throw new InputError(`--out ${out} is the data itself. Choose another folder.`);
  const skipFolder = (folder: string): boolean => resolve(folder) === resolve(out) || holdsRun(folder);
  const text = readText(job.data, { skipFolder, onNote: job.onNote });

  // Bad input must leave no folder behind, and a folder that exists is judged only under its lock.
  const fresh = existsSync(out) ? undefined : await prepare(job, text, undefined);
  if (!fresh && !statSync(out).isDirectory()) throw new InputError(`--out ${out} is a file. Choose a folder.`);
  mkdirSync(out, { recursive: true });
  const unlock = await lockFolder(out);
  try {
    const stored = runToResume(out, resume);
    const run = stored || !fresh ? await prepare(job, text, stored) : fresh;
    if (stored?.status === "finished" && stored.result) {
      await removeFile(join(out, RUN_FILES.checkpoint));
      return { ...run, record: { ...stored, result: stored.result }, resumedFromStep: stored.result.step };
    }
    return await trainLocked(job, run, deadline);
  } finally {
    unlock();
  }
}

async function prepare(job: TrainJob, text: Uint8Array, stored: RunRecord | undefined): Promise<PreparedRun> {
  const { maxMinutes: _, checkpointEvery: __, ...given } = job.options;
  const { device: deviceName, threads, ...givenSettings } = given;
  const data = { name: basename(resolve(job.data)), bytes: text.length, sha256: sha256(text) };
  if (stored) checkSameRun(stored, given, data);
  const settings = stored?.settings ?? resolveSettings(givenSettings, text.length);
  const needed = shortestText(settings.context);
  if (text.length < needed) {
    const remedy = text.length < shortestText(1) ? "Add more text" : "Add more text, or lower --context";
    throw new InputError(
      `${job.data} is too short: it has ${text.length} bytes, and training needs ${needed}. ${remedy}.`,
    );
  }
  if (settings.optimizer !== "bmuon" && (given.keep ?? 1) < 1) {
    job.onNote?.(
      `--keep applies to bmuon only: ${settings.optimizer} keeps every channel. Use --hidden for a narrow model.`,
    );
  }
  const device = await openDevice(
    { device: stored?.device ?? deviceName, threads: stored?.threads ?? threads },
    job.onNote,
  );
  const plan = planRun(settings, text.length);
  checkMemory(plan, device.name);
  const record: RunRecord = { status: "running", settings, data, device: device.name, threads: device.threads };
  return { record: stored ?? record, plan, split: splitText(text, settings.context), device };
}

async function trainLocked(job: TrainJob, run: PreparedRun, deadline: number): Promise<TrainedRun> {
  const { out, options } = job;
  const { plan, record } = run;
  const fingerprint = fingerprintOf(record);
  const start = readCheckpoint(out, plan, fingerprint) ?? freshState(plan);
  const resumedFromStep = start.optimizer.step;
  // A model that an earlier stop saved stays loadable until this run replaces it.
  const savedConfig = { ...plan.config, hiddenWidths: record.result?.hiddenWidths ?? plan.config.hiddenWidths };
  await writeConfig(out, savedConfig, { ...record, status: "running" });
  await rewindMetrics(out, resumedFromStep);
  job.onStart?.(run, resumedFromStep);

  let nextCheckpoint = performance.now() + CHECKPOINT_MS;
  const outcome = await runLoop(run.device, plan, run.split, start, {
    onStep: job.onStep,
    onMetrics: (row) => appendMetrics(out, row),
    shouldStop: () => job.signal?.aborted || performance.now() >= deadline,
    checkpointDue: (step) =>
      options.checkpointEvery ? step % options.checkpointEvery === 0 : performance.now() >= nextCheckpoint,
    async saveCheckpoint(state) {
      const started = performance.now();
      await writeCheckpoint(out, plan, fingerprint, state);
      nextCheckpoint = performance.now() + Math.max(CHECKPOINT_MS, TRAINING_PER_SAVING * (performance.now() - started));
    },
  });

  const model = outcome.status === "diverged" ? undefined : outcome.model;
  const config = model ? configOf(plan, model.params) : savedConfig;
  const result: RunResult = {
    step: outcome.step,
    savedStep: model?.step ?? null,
    valLoss: model?.valLoss ?? null,
    parameters: parameterCount(gpt(config).parameters),
    hiddenWidths: config.hiddenWidths,
    trainSeconds: outcome.tally.trainSeconds,
    optimizerSeconds: outcome.tally.optimizerSeconds,
  };
  const ended = { ...record, status: outcome.status, result };
  if (model) await writeWeights(out, model.params, model.allocation);
  await writeConfig(out, config, ended);
  if (outcome.status === "finished") await removeFile(join(out, RUN_FILES.checkpoint));
  return { ...run, record: ended, resumedFromStep };
}
