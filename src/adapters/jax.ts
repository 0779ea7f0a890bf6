// muonkit/jax: Muon and BMuon for jax-js, in the manner of optax.
import { type MuonOptions, muon as muonSpec } from "../optim/options.js";
import { type MuonState, type MuonTransformation, transformationOf } from "./jax/transformation.js";
import { type InOutBMuonOptions as BMuonOptions, inOutBMuon } from "./options.js";

export { InputError } from "../errors.js";
export { type Schedule, warmupCosine, warmupHold } from "../optim/schedule.js";
export type { BMuonOptions, MuonOptions, MuonState, MuonTransformation };

/**
 * @example
 * const optimizer = muon({ lr: 0.02, auxiliary: ["head.w"] });
 * let state = optimizer.init(tree.ref(params));
 * [updates, state] = optimizer.update(gradients, state, tree.ref(params));
 */
export function muon(options?: MuonOptions): MuonTransformation {
  return transformationOf(muonSpec(options));
}

/**
 * @example
 * bmuon({ keep: 0.25, steps: 1200, mlps: [{ incoming: ["up.w"], outgoing: ["down.w"], biases: ["up.b"] }] });
 */
export function bmuon(options: BMuonOptions): MuonTransformation {
  return transformationOf(inOutBMuon(options));
}
