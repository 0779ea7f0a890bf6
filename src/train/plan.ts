// Turns settings into a model, an optimizer and the steps at which channels retire.
import { sum } from "../arrays.js";
import { InputError } from "../errors.js";
import { buildModel } from "../models/build.js";
import type { ModelConfig } from "../models/config.js";
import type { Model } from "../models/model.js";
import { adamw, bmuon, muon, type OptimizerSpec } from "../optim/options.js";
import { decayForRun, EMPTYING_TOTAL_DECAY, type Schedule, warmupCosine, warmupHold } from "../optim/schedule.js";
import { checkedTarget } from "../prune/select.js";
import { type DataFacts, usefulSteps } from "./defaults.js";
import { dataPerStep, type Settings } from "./settings.js";

// As shares of the run. The budget falls a little ahead of the live channels, so the weakest are starved first.
const ANNEAL_END = { retiring: 0.15, paper: 0.25 };
const [RETIRE_START, RETIRE_END] = [0.03, 0.18];
/** Few, because each one rebuilds the graphs. */
const RETIRE_STAGES = 4;
/** Retiring removes starved channels, so decay need not empty them, and the survivors do better with less of it. */
const RETIRING_TOTAL_DECAY = 1.5;

const SCHEDULES = { hold: warmupHold, cosine: warmupCosine };

export interface Plan {
  settings: Settings;
  /** The model at full width. */
  config: ModelConfig;
  spec: OptimizerSpec;
  /** After this many steps, at most this many channels are left. */
  retirements: Map<number, number>;
  /** The most channels that a saved model may have. */
  finalChannels: number;
  /** The first step whose weights may be saved as the result. */
  settledFrom: number;
}

/** The weights that a `loaded` model starts with can be its result, if training does not better them. */
export function planRun(settings: Settings, config: ModelConfig, data: DataFacts, loaded = false): Plan {
  const { keep } = settings;
  // On little data the final size must be reached before the model overfits, however long the run.
  const horizon = usefulSteps(settings.steps, dataPerStep(settings), data);
  const shrinks = settings.optimizer === "bmuon" && keep < 1;
  const channels = sum(config.hiddenWidths);
  if (settings.optimizer === "bmuon" && channels === 0) {
    throw new InputError('The model has no channels for bmuon. Declare its mlps, or use optimizer "muon".');
  }
  const finalChannels = shrinks && settings.retire ? checkedTarget(config.hiddenWidths, keep) : channels;

  const retirements = new Map<number, number>();
  for (let stage = 1; finalChannels < channels && stage <= RETIRE_STAGES; stage++) {
    const progress = stage / RETIRE_STAGES;
    const step = Math.ceil(horizon * (RETIRE_START + (RETIRE_END - RETIRE_START) * progress));
    retirements.set(step, Math.round(channels - (channels - finalChannels) * progress));
  }
  const settledFrom = shrinks ? (settings.retire ? Math.max(...retirements.keys()) : settings.steps) : loaded ? 0 : 1;
  const spec = optimizerFor(settings, buildModel(config), horizon * ANNEAL_END[settings.retire ? "retiring" : "paper"]);
  return { settings, config, spec, retirements, finalChannels, settledFrom };
}

function optimizerFor(settings: Settings, model: Model, annealSteps: number): OptimizerSpec {
  const { steps, warmup, finalLr, weightDecay, keep, optimizer, muonOn = "all", switchAt } = settings;
  checkOptions(settings);
  const schedule = (lr: number): Schedule => SCHEDULES[settings.schedule]({ lr, steps, warmup, floor: finalLr });
  const names = Object.keys(model.parameters);
  const hidden = names.filter((name) => ["attention", "mlp"].includes(model.parameters[name].role));
  const auxiliary = names.filter((name) => !hidden.includes(name));

  const shared = {
    lr: schedule(settings.lr),
    weightDecay,
    clip: settings.clip || undefined,
    betas: [0.9, 0.99] as [number, number],
  };
  if (optimizer === "adamw") return adamw({ ...shared, noDecay: auxiliary });
  const matrices = auxiliary.filter((name) => model.parameters[name].shape.length > 1);
  const muonOptions = {
    ...shared,
    polar: settings.polarSteps ?? settings.polar,
    auxiliary: matrices,
    exclude: hidden.filter((name) => muonOn !== "all" && model.parameters[name].role !== muonOn),
    auxiliaryLr: schedule(settings.auxiliaryLr),
  };
  if (optimizer !== "bmuon") {
    const switchAfter = Math.round((switchAt ?? 0) * steps);
    return muon({ ...muonOptions, variance: optimizer === "variance-muon", switchAfter });
  }
  const followingRun = decayForRun(shared.lr, steps, settings.retire ? RETIRING_TOTAL_DECAY : EMPTYING_TOTAL_DECAY);
  const mlpWeightDecay = settings.mlpWeightDecay ?? (keep < 1 ? followingRun : weightDecay);
  return bmuon({ ...muonOptions, mlps: model.mlps, keep, annealSteps, mlpWeightDecay });
}

function checkOptions({ model, optimizer, polar, polarSteps, muonOn, switchAt }: Settings): void {
  if (polarSteps && polar !== "classic") {
    throw new InputError(`--polar-steps counts the steps of classic, and --polar is ${polar}. Leave one out.`);
  }
  if (switchAt !== undefined && optimizer !== "switch") {
    throw new InputError("--switch-at needs --optimizer switch. Add that, or leave it out.");
  }
  if (muonOn !== "attention") return;
  if (model === "mlp") throw new InputError("--muon-on attention leaves Muon nothing in an mlp. Leave it out.");
  if (optimizer === "bmuon") {
    throw new InputError("--muon-on attention leaves out the MLPs, which bmuon works on. Add --optimizer muon.");
  }
}
