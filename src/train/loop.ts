// The training loop and its clock. It touches no file: saving is left to its hooks.
import { allFinite, copyOf, mapNamed, type Named, type NdArray, sum } from "../arrays.js";
import { trainingBatches } from "../data/batches.js";
import type { Split } from "../data/split.js";
import { createEvaluator, type Evaluator, evaluate } from "../infer/evaluate.js";
import { gpt } from "../models/gpt.js";
import { initialParams } from "../models/model.js";
import { mlpsOf } from "../optim/routing.js";
import { rateAt } from "../optim/schedule.js";
import { initialState, type OptimizerState } from "../optim/stepper.js";
import { cutTo } from "../prune/remove.js";
import type { Device } from "../runtime/device.js";
import type { Plan } from "./plan.js";
import { tokensPerStep } from "./settings.js";
import { configOf, createTrainer } from "./trainer.js";

/** Validated weights of the final size. */
export interface Candidate {
  step: number;
  valLoss: number;
  params: Named<NdArray>;
  allocation: number[][];
}

export interface Tally {
  /** Forward, backward, the optimizer and retiring. Nothing of validation, logging or saving. */
  trainSeconds: number;
  /** The optimizer's part of that. */
  optimizerSeconds: number;
  /** The training losses since the last row of metrics. */
  lossTotal: number;
  lossCount: number;
}

/** All that a run needs to carry on. */
export interface RunState {
  optimizer: OptimizerState;
  tally: Tally;
  best?: Candidate;
}

export interface MetricsRow {
  step: number;
  tokens: number;
  trainSeconds: number;
  optimizerSeconds: number;
  trainLoss: number | null;
  valLoss: number | null;
  lr: number | null;
  hiddenWidths: number[];
  /** BMuon's Σμ in each layer. */
  budgets: number[];
  diverged?: true;
}

export interface Progress {
  step: number;
  steps: number;
  loss: number;
  tokens: number;
  channels: number;
}

export interface Hooks {
  onStep?(progress: Progress): void;
  onMetrics?(row: MetricsRow): Promise<void>;
  /** Asked after each step. */
  shouldStop?(): boolean;
  checkpointDue?(step: number): boolean;
  /** Only ever given a state that yields a finite loss. */
  saveCheckpoint?(state: RunState): Promise<void>;
}

export type Outcome = { step: number; tally: Tally } & (
  | { status: "finished" | "stopped"; model: Candidate }
  | { status: "diverged" }
);

export function freshState({ spec, config, settings }: Plan): RunState {
  return {
    optimizer: initialState(spec, initialParams(gpt(config), settings.seed)),
    tally: { trainSeconds: 0, optimizerSeconds: 0, lossTotal: 0, lossCount: 0 },
  };
}

export async function runLoop(
  device: Device,
  plan: Plan,
  split: Split,
  start: RunState,
  hooks: Hooks = {},
): Promise<Outcome> {
  const { settings, spec } = plan;
  const batchAt = trainingBatches(split.train, settings, settings.seed);
  const { tally } = start;
  let { best } = start;
  let trainer = await createTrainer(device, plan, start.optimizer);
  let evaluator: Evaluator | undefined;

  async function timed<T>(work: () => Promise<T>): Promise<[result: T, seconds: number]> {
    const started = performance.now();
    return [await work(), (performance.now() - started) / 1000];
  }

  async function retire(channels: number): Promise<void> {
    const smaller = cutTo(channels, mlpsOf(spec), trainer.current);
    await trainer.dispose();
    await evaluator?.dispose();
    evaluator = undefined;
    trainer = await createTrainer(device, plan, smaller);
  }

  async function lossOn(passages: Uint8Array[]): Promise<number> {
    evaluator ??= await createEvaluator(device, trainer.config);
    return (await evaluator.evaluate(trainer.current.params, passages)).loss;
  }

  async function record(step: number, valLoss: number | null): Promise<void> {
    const { trainSeconds, optimizerSeconds, lossTotal, lossCount } = tally;
    Object.assign(tally, { lossTotal: 0, lossCount: 0 });
    await hooks.onMetrics?.({
      step,
      tokens: step * tokensPerStep(settings),
      trainSeconds,
      optimizerSeconds,
      trainLoss: lossCount > 0 ? lossTotal / lossCount : null,
      valLoss,
      lr: step > 0 ? rateAt(spec.lr, step - 1) : null,
      hiddenWidths: trainer.config.hiddenWidths,
      budgets: trainer.current.allocation.map(sum),
      ...(valLoss === null && { diverged: true }),
    });
  }

  async function diverged(step: number): Promise<Outcome> {
    await record(step, null);
    return { status: "diverged", step, tally };
  }

  /** The better of the best so far and the weights as they are, cut to the final size if need be. */
  async function bestForEarlyStop(): Promise<Candidate> {
    const now = trainer.current;
    const tooWide = sum(trainer.config.hiddenWidths) > plan.finalChannels;
    const { step, params, allocation } = tooWide ? cutTo(plan.finalChannels, mlpsOf(spec), now) : now;
    const { loss } = await evaluate(device, { config: configOf(plan, params), params }, split.validation);
    return best && !(loss < best.valLoss) ? best : { step, valLoss: loss, params, allocation };
  }

  try {
    if (start.optimizer.step === 0) await record(0, await lossOn(split.validation));
    for (let step = start.optimizer.step + 1; step <= settings.steps; step++) {
      const [{ loss, optimizerSeconds }, stepSeconds] = await timed(() => trainer.step(batchAt));
      const target = plan.retirements.get(step);
      const [, retireSeconds] = target === undefined || Number.isNaN(loss) ? [0, 0] : await timed(() => retire(target));
      tally.trainSeconds += stepSeconds + retireSeconds;
      tally.optimizerSeconds += optimizerSeconds + retireSeconds;
      tally.lossTotal += loss;
      tally.lossCount++;
      if (Number.isNaN(loss)) return await diverged(step);
      const channels = sum(trainer.config.hiddenWidths);
      hooks.onStep?.({ step, steps: settings.steps, loss, tokens: step * tokensPerStep(settings), channels });

      if (step % settings.evalEvery === 0 || step === settings.steps) {
        const valLoss = await lossOn(split.validation);
        if (!Number.isFinite(valLoss)) return await diverged(step);
        await record(step, valLoss);
        if (step >= plan.settledFrom && valLoss < (best?.valLoss ?? Infinity)) {
          const { params, allocation } = trainer.current;
          best = { step, valLoss, params: mapNamed(params, copyOf), allocation };
        }
      }

      const stopping = hooks.shouldStop?.();
      if (step < settings.steps && (stopping || hooks.checkpointDue?.(step))) {
        // The last loss was of the weights before this step. Bad ones must not replace a good checkpoint.
        const probe = [split.validation[0].subarray(0, settings.context + 1)];
        if (!allFinite(trainer.current.params) || !Number.isFinite(await lossOn(probe))) return await diverged(step);
        await hooks.saveCheckpoint?.({ optimizer: trainer.current, tally, best });
        if (stopping) return { status: "stopped", step, tally, model: await bestForEarlyStop() };
      }
    }
    return { status: "finished", step: settings.steps, tally, model: best as Candidate };
  } finally {
    await trainer.dispose();
    await evaluator?.dispose();
  }
}
