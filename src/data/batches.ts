// Passages of tokens to batches of windows.
import type { NdArray } from "../arrays.js";
import { permutation, randomStream } from "../random.js";

export interface BatchShape {
  batch: number;
  context: number;
}

/** Each `[batch, context]`. A target is the token after its input. */
export type Batch = { inputs: NdArray<Int32Array>; targets: NdArray<Int32Array> };

/** Windows of up to `context + 1` tokens, one to a row. What they leave unfilled is zero. */
export function toBatch(windows: Uint8Array[], { batch, context }: BatchShape): Batch {
  const [inputs, targets] = [new Int32Array(batch * context), new Int32Array(batch * context)];
  windows.forEach((window, row) => {
    inputs.set(window.subarray(0, -1), row * context);
    targets.set(window.subarray(1), row * context);
  });
  return { inputs: { shape: [batch, context], data: inputs }, targets: { shape: [batch, context], data: targets } };
}

/**
 * Batch number `index` of an endless order that the seed alone decides, so a resumed run needs only its step.
 * Each epoch cuts the passages at new offsets and visits every window once.
 */
export function trainingBatches(passages: Uint8Array[], shape: BatchShape, seed: number): (index: number) => Batch {
  const { batch, context } = shape;
  // One window fewer than fit, which leaves room to shift them.
  const counts = passages.map(({ length }) => Math.max(1, Math.floor((length - 1) / context) - 1));
  const perEpoch = counts.reduce((a, b) => a + b);
  let epoch = { number: -1, offsets: [] as number[], order: new Uint32Array() as Uint32Array };

  const windowAt = (position: number): Uint8Array => {
    const number = Math.floor(position / perEpoch);
    if (number !== epoch.number) {
      const random = randomStream(seed, `data/${number}`);
      const offsets = passages.map(({ length }, passage) => random.below(length - counts[passage] * context));
      epoch = { number, offsets, order: permutation(perEpoch, random) };
    }
    let [passage, window] = [0, epoch.order[position % perEpoch]];
    while (window >= counts[passage]) window -= counts[passage++];
    const start = epoch.offsets[passage] + window * context;
    return passages[passage].subarray(start, start + context + 1);
  };
  return (index) =>
    toBatch(
      Array.from({ length: batch }, (_, row) => windowAt(index * batch + row)),
      shape,
    );
}

/** Groups of windows in which every token but each passage's first is a target exactly once. */
export function* evaluationWindows(passages: Uint8Array[], { batch, context }: BatchShape): Generator<Uint8Array[]> {
  let group: Uint8Array[] = [];
  for (const passage of passages) {
    for (let start = 0; start < passage.length - 1; start += context) {
      group.push(passage.subarray(start, start + context + 1));
      if (group.length < batch) continue;
      yield group;
      group = [];
    }
  }
  if (group.length > 0) yield group;
}
