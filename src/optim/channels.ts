// Which part of which tensor a hidden channel owns.
import type { Named, Shape } from "../arrays.js";
import type { Mlp } from "./options.js";

/** Channel j of MLP number `block` owns index j along `axis` of the tensor `name`. */
export interface Member {
  name: string;
  block: number;
  axis: 0 | 1;
  rank: 1 | 2;
}

export function membersOf(mlps: Mlp[]): Member[] {
  return mlps.flatMap(({ rows, columns, biases }, block) => [
    ...rows.map((name): Member => ({ name, block, axis: 0, rank: 2 })),
    ...columns.map((name): Member => ({ name, block, axis: 1, rank: 2 })),
    ...biases.map((name): Member => ({ name, block, axis: 0, rank: 1 })),
  ]);
}

export function hiddenWidths(mlps: Mlp[], params: Named<{ shape: Shape }>): number[] {
  return mlps.map(({ rows }) => params[rows[0]].shape[0]);
}
