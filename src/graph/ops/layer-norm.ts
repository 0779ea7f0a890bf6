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
    // With x̂ = (x − mean)/σ and g = gradient·gain: dx = (g − mean(g) − x̂·mean(g·x̂))/σ. Factors that are one number
    // for each row are combined first, and sums are matrix products, so that few passes go over the whole of x.
    const centred = x.sub(mean);
    const scaled = gradient.mul(inverseDeviation);
    const product = scaled.mul(centred);
    const ones = constant([1, rows], new Float32Array(rows).fill(1));
    const columnSums = (values: Tensor): Tensor => matmul(ones, values).reshape([width]);
    const gainedMeans = (values: Tensor): Tensor =>
      matmul(gain.reshape([1, width]), values, { transposeB: true, scale: 1 / width }).reshape([rows, 1]);

    const slope = gainedMeans(product).mul(inverseDeviation).mul(inverseDeviation);
    const forX = scaled.mul(gain).sub(gainedMeans(scaled)).sub(centred.mul(slope));
    return [forX, columnSums(product), columnSums(gradient)];
  });
}
