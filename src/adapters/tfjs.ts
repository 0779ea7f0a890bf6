// muonkit/tfjs: Muon and BMuon for TensorFlow.js.
import * as tf from "@tensorflow/tfjs";
import { type MuonOptions, muon as muonSpec } from "../optim/options.js";
import { type InOutBMuonOptions, inOutBMuon } from "./options.js";
import { defaultAuxiliary, defaultMlps } from "./tfjs/defaults.js";
import { MuonOptimizer, type Trained } from "./tfjs/optimizer.js";

export { InputError } from "../errors.js";
export { type Schedule, warmupCosine, warmupHold } from "../optim/schedule.js";
export type { MuonOptimizer, MuonOptions };
export type BMuonOptions = Partial<InOutBMuonOptions>;

/**
 * @example
 * model.compile({ optimizer: muon(model, { lr: 0.02 }), loss: "meanSquaredError" });
 */
export function muon<Target extends Trained>(target: Target, options: MuonOptions = {}): MuonOptimizer<Target> {
  const found = target instanceof tf.LayersModel ? defaultAuxiliary(target, options, []) : [];
  return new MuonOptimizer(target, muonSpec({ ...options, auxiliary: options.auxiliary ?? found }));
}

/**
 * @example
 * const optimizer = bmuon(model, { keep: 0.25, steps: 1200 });
 * model.compile({ optimizer, loss: "meanSquaredError" });
 * await model.fit(x, y);
 * const smaller = optimizer.cut();
 */
export function bmuon<Target extends Trained>(target: Target, options: BMuonOptions = {}): MuonOptimizer<Target> {
  if (!(target instanceof tf.LayersModel)) return new MuonOptimizer(target, inOutBMuon(options as InOutBMuonOptions));
  const mlps = options.mlps ?? defaultMlps(target, options);
  const spec = inOutBMuon({ ...options, mlps });
  const auxiliary = options.auxiliary ? spec.auxiliary : defaultAuxiliary(target, options, mlps);
  return new MuonOptimizer(target, { ...spec, auxiliary });
}
