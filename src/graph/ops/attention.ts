import { emit, integers, scalar, type Tensor } from "../tensor.js";
import { concat, flip, split, stackedMatmul } from "./stacks.js";

/** Far enough below any score to get a weight of exactly zero. */
const MASKED = -1e30;

/** The additive mask `[length, length]` that hides later positions. */
export function causalMask(length: number): Tensor {
  const everywhere = scalar(MASKED).expand([length, length]);
  return emit("Trilu", [everywhere, integers([1]).reshape([])], [length, length]);
}

/** Softmax attention from fused projections `[batch·length, 3·width]` to `[batch·length, width]`. */
export function attention(qkv: Tensor, heads: number, mask: Tensor): Tensor {
  const [length] = mask.shape;
  const [rows, width] = [qkv.shape[0], qkv.shape[1] / 3];
  const [batch, headWidth] = [rows / length, width / heads];
  const scale = 1 / Math.sqrt(headWidth);
  const splitHeads = (x: Tensor): Tensor =>
    x.reshape([batch, length, x.shape[1] / headWidth, headWidth]).transpose([0, 2, 1, 3]);
  const mergeHeads = (x: Tensor): Tensor => x.transpose([0, 2, 1, 3]).reshape([rows, x.shape[1] * headWidth]);

  const [q, k, v] = split(splitHeads(qkv), 1, 3);
  const scores = stackedMatmul(q, flip(k)).mul(scale).add(mask);
  const weights = emit("Softmax", [scores], scores.shape);
  const mixed = stackedMatmul(weights, v);

  return mergeHeads(mixed).derive([qkv], (gradient) => {
    const forMixed = splitHeads(gradient);
    // Softmax's row term Σ p·dp equals Σ output·d(output), which is the shorter sum.
    const rowTerm = forMixed.mul(mixed).sum([3]);
    const forScores = stackedMatmul(forMixed, flip(v)).sub(rowTerm).mul(weights);
    const parts = [
      stackedMatmul(forScores, k).mul(scale),
      stackedMatmul(flip(forScores), q).mul(scale),
      stackedMatmul(flip(weights), forMixed),
    ];
    return [mergeHeads(concat(parts, 1))];
  });
}
