export { InputError } from "./errors.js";
export type { AdamWOptions, BMuonOptions, MuonOptions, OptimizerSpec } from "./optim/options.js";
export { adamw, bmuon, muon } from "./optim/options.js";
export { type Schedule, warmupCosine } from "./optim/schedule.js";
export type { StepResult } from "./optim/stepper.js";
export type { DeviceOptions } from "./runtime/device.js";
export { type Cut, createOptimizer, type Optimizer, type Params } from "./train/create-optimizer.js";
