import { constant, emitAll, type Tensor } from "../tensor.js";
import { matmul } from "./matmul.js";

const EPSILON = 1e-5;

/** Normalises each row of `[rows, width]`, then applies `gain` and `bias`, both `[width]`. */
export function layerNorm(x: Tensor, gain: Tensor, bias: Tensor): Tensor {
  const [rows, width] = x.shape;
  const shapes = [x.shape, [rows, 1], [rows, 1]];
  const attributes = { epsilon: { float: EPSILON } };
  const [y, mean, inverseDeviation] = emitAll("LayerNormalization", [x, gain, bias], shapes, attributes);

  return y.derive([x, gain, bias], (gradient) => {
    const normalised = x.sub(mean).mul(inverseDeviation);
    const product = gradient.mul(normalised);
    // Weighted sums as matrix products: one read of the rows, and faster than the runtime's reductions.
    const ones = constant([1, rows], new Float32Array(rows).fill(1));
    const columnSums = (values: Tensor): Tensor => matmul(ones, values).reshape([width]);
    const gainedMeans = (values: Tensor): Tensor =>
      matmul(gain.reshape([1, width]), values, { transposeB: true, scale: 1 / width }).reshape([rows, 1]);

    const centred = gradient.mul(gain).sub(gainedMeans(gradient));
    const forX = centred.sub(normalised.mul(gainedMeans(product))).mul(inverseDeviation);
    return [forX, columnSums(product), columnSums(gradient)];
  });
}
