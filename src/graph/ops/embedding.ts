import { emit, scalar, type Tensor } from "../tensor.js";
import { identity, matmul } from "./matmul.js";

/** Up to here a product with one-hot rows, which uses every thread, is quicker than scattering on one. */
const SMALL_VOCABULARY = 256;

/** The rows of `table` `[vocabulary, width]` that `ids` `[n]` name. */
export function embedding(table: Tensor, ids: Tensor): Tensor {
  const shape = [ids.size, table.shape[1]];
  return emit("Gather", [table, ids], shape).derive([table], (gradient) => {
    const [vocabulary] = table.shape;
    if (vocabulary <= SMALL_VOCABULARY) {
      return [
        matmul(emit("Gather", [identity(vocabulary), ids], [ids.size, vocabulary]), gradient, { transposeA: true }),
      ];
    }
    const rowOfEachEntry = ids.reshape([ids.size, 1]).expand(shape);
    // Not ScatterND: its additions race when an id repeats.
    const inputs = [scalar(0).expand(table.shape), rowOfEachEntry, gradient];
    return [emit("ScatterElements", inputs, table.shape, { axis: 0, reduction: "add" })];
  });
}
