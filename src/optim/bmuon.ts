// BMuon (arXiv 2610.23571): Muon with each hidden channel weighted by D = diag(√μ). allocation.ts finds μ.
import { mapNamed, type Named } from "../arrays.js";
import type { Tensor } from "../graph/tensor.js";
import { type PolarMethod, polar } from "./polar.js";

/** The channels of one matrix: the rows (axis 0) of an incoming one, the columns (axis 1) of an outgoing one. */
export interface Channels {
  allocation: Tensor /* [channels] */;
  axis: 0 | 1;
}

/** D·M or M·D. A matrix with no channels has D = I, which is plain Muon. */
function weighted(matrices: Named<Tensor>, channels: Named<Channels | undefined>): Named<Tensor> {
  return mapNamed(matrices, (matrix, name) => {
    const own = channels[name];
    return own ? matrix.mul(own.allocation.sqrt().reshape([1, 1].with(own.axis, own.allocation.size))) : matrix;
  });
}

/** Δ = D·Polar(D·M) for an incoming matrix, Polar(M·D)·D for an outgoing one. */
export function directions(
  momenta: Named<Tensor>,
  channels: Named<Channels | undefined>,
  method: PolarMethod,
): Named<Tensor> {
  return weighted(polar(weighted(momenta, channels), method), channels);
}

/** Each matrix's part of its channels' scores: ⟨M[j], Polar(D·M)[j]⟩, as `[channels]`. */
export function channelScores(momenta: Named<Tensor>, channels: Named<Channels>, method: PolarMethod): Named<Tensor> {
  return mapNamed(polar(weighted(momenta, channels), method), (factor, name) => {
    const { allocation, axis } = channels[name];
    return factor
      .mul(momenta[name])
      .sum([1 - axis])
      .reshape(allocation.shape);
  });
}
