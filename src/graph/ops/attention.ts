import { emit, emitAll, integers, scalar, type Tensor } from "../tensor.js";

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
  const perHead = [batch, heads, length, headWidth];
  const splitHeads = (x: Tensor): Tensor =>
    x.reshape([batch, length, x.shape[1] / headWidth, headWidth]).transpose([0, 2, 1, 3]);
  const mergeHeads = (x: Tensor): Tensor => x.transpose([0, 2, 1, 3]).reshape([rows, x.shape[1] * headWidth]);

  const [q, k, v] = emitAll("Split", [splitHeads(qkv)], [perHead, perHead, perHead], { axis: 1, num_outputs: 3 });
  const scores = batchedMatmul(q, flip(k)).mul(scale).add(mask);
  const weights = emit("Softmax", [scores], scores.shape);
  const mixed = batchedMatmul(weights, v);

  return mergeHeads(mixed).derive([qkv], (gradient) => {
    const forMixed = splitHeads(gradient);
    // Softmax's row term Σ p·dp equals Σ output·d(output), which is the shorter sum.
    const rowTerm = forMixed.mul(mixed).sum([3]);
    const forScores = batchedMatmul(forMixed, flip(v)).sub(rowTerm).mul(weights);
    const parts = [
      batchedMatmul(forScores, k).mul(scale),
      batchedMatmul(flip(forScores), q).mul(scale),
      batchedMatmul(flip(weights), forMixed),
    ];
    return [mergeHeads(emit("Concat", parts, perHead.with(1, 3 * heads), { axis: 1 }))];
  });
}

// The runtime folds a `flip` before a batched product, and a constant factor after it, into the product.
function flip(x: Tensor): Tensor {
  return x.transpose([0, 1, 3, 2]);
}

function batchedMatmul(a: Tensor, b: Tensor): Tensor {
  return emit("MatMul", [a, b], a.shape.with(3, b.shape[3]));
}
