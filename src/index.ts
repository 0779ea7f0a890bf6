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
export type { Image, MemoryData, Row } from "./data/memory.js";
export { InputError } from "./errors.js";
export type { Tensor } from "./graph/tensor.js";
export type { Prediction } from "./infer/predict.js";
export { type CompareOptions, compare } from "./library/compare.js";
export * as ops from "./library/ops.js";
export { loadModel, saveModel, toOnnx } from "./library/store.js";
export { type TrainOptions, type TrainResult, train } from "./library/train.js";
export { evaluate, generate, predict, prune } from "./library/use.js";
export type { ModelDefinition } from "./models/custom.js";
export type { AdamWOptions, BMuonOptions, MuonOptions, OptimizerSpec } from "./optim/options.js";
export { adamw, bmuon, muon } from "./optim/options.js";
export { type Schedule, warmupCosine, warmupHold } from "./optim/schedule.js";
export type { StepResult } from "./optim/step-plan.js";
export type { DeviceOptions } from "./runtime/device.js";
export type { SavedModel as Model } from "./store/saved-model.js";
export { type Cut, createOptimizer, type Optimizer, type Params } from "./train/create-optimizer.js";
