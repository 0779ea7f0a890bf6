// Turns settings into a model, an optimizer and the steps at which channels retire.
import { BYTE_VOCABULARY } from "../data/split.js";
import { type GptConfig, gpt } from "../models/gpt.js";
import type { Model, Parameter } from "../models/model.js";
import { adamw, bmuon, muon, type OptimizerSpec } from "../optim/options.js";
import { decayForRun, EMPTYING_TOTAL_DECAY, type Schedule, warmupCosine } from "../optim/schedule.js";
import { channelTarget } from "../prune/select.js";
import { type Settings, tokensPerStep, usefulSteps } from "./settings.js";

// As shares of the run. The budget falls a little ahead of the live channels, so the weakest are starved first.
const ANNEAL_END = { retiring: 0.15, paper: 0.25 };
const [RETIRE_START, RETIRE_END] = [0.03, 0.18];
/** Few, because each one rebuilds the graphs. */
const RETIRE_STAGES = 4;
/** Retiring removes starved channels, so decay need not empty them, and the survivors do better with less of it. */
const RETIRING_TOTAL_DECAY = 1.5;

export interface Plan {
  settings: Settings;
  /** The model at full width. */
  config: GptConfig;
  spec: OptimizerSpec;
  /** After this many steps, at most this many channels are left. */
  retirements: Map<number, number>;
  /** The most channels that a saved model may have. */
  finalChannels: number;
  /** The first step whose weights may be saved as the result. */
  settledFrom: number;
}

export function planRun(settings: Settings, textTokens: number): Plan {
  const { context, width, heads, layers, hidden, keep } = settings;
  const hiddenWidths = Array<number>(layers).fill(hidden);
  const config: GptConfig = { type: "gpt", vocabulary: BYTE_VOCABULARY, context, width, heads, hiddenWidths };
  // On a short text the final size must be reached before the model overfits, however long the run.
  const horizon = usefulSteps(settings.steps, tokensPerStep(settings), textTokens);
  const shrinks = settings.optimizer === "bmuon" && keep < 1;
  const channels = layers * hidden;
  const finalChannels = shrinks && settings.retire ? channelTarget(channels, keep) : channels;

  const retirements = new Map<number, number>();
  for (let stage = 1; finalChannels < channels && stage <= RETIRE_STAGES; stage++) {
    const progress = stage / RETIRE_STAGES;
    const step = Math.ceil(horizon * (RETIRE_START + (RETIRE_END - RETIRE_START) * progress));
    retirements.set(step, Math.round(channels - (channels - finalChannels) * progress));
  }
  const settledFrom = shrinks ? (settings.retire ? Math.max(...retirements.keys()) : settings.steps) : 1;
  const spec = optimizerFor(settings, gpt(config), horizon * ANNEAL_END[settings.retire ? "retiring" : "paper"]);
  return { settings, config, spec, retirements, finalChannels, settledFrom };
}

function optimizerFor(settings: Settings, model: Model, annealSteps: number): OptimizerSpec {
  const { steps, warmup, finalLr, weightDecay, polar, keep } = settings;
  const schedule = (lr: number): Schedule => warmupCosine({ lr, steps, warmup, floor: finalLr });
  const withRole = (...roles: Parameter["role"][]): string[] =>
    Object.keys(model.parameters).filter((name) => roles.includes(model.parameters[name].role));

  const shared = {
    lr: schedule(settings.lr),
    weightDecay,
    clip: settings.clip || undefined,
    betas: [0.9, 0.99] as [number, number],
  };
  const auxiliary = withRole("embedding", "norm");
  if (settings.optimizer === "adamw") return adamw({ ...shared, noDecay: auxiliary });
  const muonOptions = { ...shared, polar, auxiliary, auxiliaryLr: schedule(settings.auxiliaryLr) };
  if (settings.optimizer === "muon") return muon(muonOptions);
  const followingRun = decayForRun(shared.lr, steps, settings.retire ? RETIRING_TOTAL_DECAY : EMPTYING_TOTAL_DECAY);
  const mlpWeightDecay = settings.mlpWeightDecay ?? (keep < 1 ? followingRun : weightDecay);
  return bmuon({ ...muonOptions, mlps: model.mlps, keep, annealSteps, mlpWeightDecay });
}
