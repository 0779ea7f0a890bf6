export { auc, aucGain, type Curve, firstCrossing, lossAt, lossGain, stableCrossover } from "./compare/curve.js";
export {
  type Interval,
  pairedBootstrap,
  pooledBootstrap,
  tInterval,
  type Verdict,
  verdictOf,
  welchInterval,
} from "./compare/intervals.js";
export type { Point } from "./compare/run.js";
export { type Candidate, rankCandidates, tuningRegret } from "./compare/selection.js";
export { breakEvenSpeedup, optimizerShare, throughputRatio } from "./compare/throughput.js";
export { InputError } from "./errors.js";
export type { AdamWOptions, BMuonOptions, MuonOptions, OptimizerSpec } from "./optim/options.js";
export { adamw, bmuon, muon } from "./optim/options.js";
export { type Schedule, warmupCosine } from "./optim/schedule.js";
export type { StepResult } from "./optim/stepper.js";
export type { DeviceOptions } from "./runtime/device.js";
export { type Cut, createOptimizer, type Optimizer, type Params } from "./train/create-optimizer.js";
