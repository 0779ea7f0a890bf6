// Physically removes hidden channels.
import { copyOf, mapNamed, type Named, type NdArray } from "../arrays.js";
import { membersOf } from "../optim/channels.js";
import type { Mlp } from "../optim/options.js";
import type { OptimizerState } from "../optim/stepper.js";
import { channelImportance, selectChannels } from "./select.js";

/** A copy of the weights and state with at most `target` channels, and the indices that those had. */
export function cutTo(target: number, mlps: Mlp[], from: OptimizerState): OptimizerState & { kept: number[][] } {
  const kept = selectChannels(channelImportance(mlps, from.params, from.allocation), target);
  const members = new Map(membersOf(mlps).map((member) => [member.name, member]));
  const cutAll = (arrays: Named<NdArray>, tensorOf: (key: string) => string): Named<NdArray> =>
    mapNamed(arrays, (array, key) => {
      const member = members.get(tensorOf(key));
      return member ? take(array, member.axis, kept[member.block]) : copyOf(array);
    });
  return {
    step: from.step,
    params: cutAll(from.params, (name) => name),
    state: cutAll(from.state, (key) => key.slice(key.indexOf("/") + 1)),
    allocation: kept.map((channels, block) => channels.map((channel) => from.allocation[block][channel])),
    kept,
  };
}

function take({ shape, data }: NdArray, axis: 0 | 1, indices: number[]): NdArray {
  const keptShape = shape.with(axis, indices.length);
  const [rows, columns = 1] = keptShape;
  const stride = shape[1] ?? 1;
  const taken = new Float32Array(rows * columns);
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      taken[row * columns + column] =
        axis === 0 ? data[indices[row] * stride + column] : data[row * stride + indices[column]];
    }
  }
  return { shape: keptShape, data: taken };
}
