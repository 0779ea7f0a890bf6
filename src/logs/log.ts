// What every format's reader hands on, and what the user can say about it.
import type { Clock } from "../compare/run.js";
import type { Table } from "../data/table.js";
import { InputError } from "../errors.js";
import { listed } from "../words.js";
import { findColumn, isLoss, isValidationLoss } from "./names.js";

export interface LogOptions {
  metric?: string;
  /** A column, or `row` to count the rows. */
  step?: string;
  data?: string;
  time?: string;
  clock?: Clock;
  /** A column that tells runs apart. */
  run?: string;
}

/** Rows in the order they were logged. */
export interface Log {
  table: Table;
  /** Tells it from others in the same file. */
  label?: string;
  /** Set where the format, not the column's name, says which is the metric. */
  metric?: string;
  /** Rows at which the clock is known to start again. */
  clockRestarts?: Set<number>;
}

/** A file with no validation loss in it. In a folder, it is passed over. */
export class NoLossError extends InputError {}

export function chooseMetric(columns: readonly string[], source: string, asked?: string): string {
  const losses = columns.filter(isLoss);
  const choices =
    listed(
      (losses.length > 0 ? losses : columns).map((column) => `"${column}"`),
      20,
    ) || "no numbers";
  if (asked !== undefined) {
    const found = findColumn(columns, asked);
    if (found === undefined)
      throw new NoLossError(`${source} has no "${asked}". It has ${choices}. Choose one with --metric.`);
    return found;
  }
  const candidates = columns.filter(isValidationLoss);
  if (candidates.length === 1) return candidates[0];
  if (candidates.length === 0)
    throw new NoLossError(`${source} has no validation loss. It has ${choices}. Choose one with --metric.`);
  const several = listed(
    candidates.map((column) => `"${column}"`),
    20,
  );
  throw new InputError(`${source} has several validation losses: ${several}. Choose one with --metric.`);
}
