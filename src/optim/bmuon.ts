// BMuon (arXiv 2610.23571): Muon with each hidden channel weighted by D = diag(√μ). allocation.ts finds μ.
import type { Tensor } from "../graph/tensor.js";
import { type PolarMethod, polar } from "./polar.js";

/** Channels are the rows (axis 0) of an incoming matrix and the columns (axis 1) of an outgoing one. */
type Axis = 0 | 1;

/** D, shaped to multiply a matrix along its channels. */
function weighting(allocation: Tensor /* [channels] */, axis: Axis): Tensor {
  return allocation.sqrt().reshape([1, 1].with(axis, allocation.size));
}

/** Δ = D·Polar(D·M) for an incoming matrix, Polar(M·D)·D for an outgoing one. */
export function weightedPolar(momentum: Tensor, allocation: Tensor, axis: Axis, method: PolarMethod): Tensor {
  const weights = weighting(allocation, axis);
  return polar(momentum.mul(weights), method).mul(weights);
}

/** One matrix's part of each channel's score: ⟨M[j], Polar(D·M)[j]⟩, as `[channels]`. */
export function channelScores(momentum: Tensor, allocation: Tensor, axis: Axis, method: PolarMethod): Tensor {
  const agreement = polar(momentum.mul(weighting(allocation, axis)), method).mul(momentum);
  return agreement.sum([1 - axis]).reshape(allocation.shape);
}
