// The ways in which logs show that a run diverged.
import { parseNumber } from "../data/numbers.js";
import { type Cell, isBlank, type Table } from "../data/table.js";
import { hasRole, isAboutValidation, isTrainingLoss } from "./names.js";
import type { Column } from "./timeline.js";

/** Some writers put NaN on every row without a validation. Then only NaNs past the usual gap are losses. */
export function withoutPlaceholders(losses: Column): Column {
  const finite = [...losses.keys()].filter((row) => Number.isFinite(losses[row]));
  const gaps = finite.slice(1).map((row, index) => row - finite[index]);
  const sparse =
    gaps.length >= 2 &&
    !losses.includes(undefined) &&
    gaps.slice(0, Math.max(2, gaps.length - 1)).every((gap) => gap > 1);
  if (!sparse) return losses;
  const due = finite[finite.length - 1] + gaps.reduce((a, b) => Math.max(a, b));
  return losses.map((loss, row) => (Number.isNaN(loss) && row < due ? undefined : loss));
}

/** Whether a column's last value is not finite. A training loss that recovered from NaN only skipped a step. */
export function endsNotFinite(cells: Cell[]): boolean {
  const last = cells.findLast((cell) => !isBlank(cell));
  return Number.isNaN(typeof last === "string" ? parseNumber(last, ".") : last);
}

/** Returns a function from a run's rows to the position among them at which it diverged, or -1. */
export function divergenceFinder(
  table: Table,
  metric: string,
  steps: Column,
  losses: Column,
): (rows: number[]) => number {
  const others = table.columns.filter((column) => column !== metric);
  const training = others.filter(isTrainingLoss).map(table.cells);
  const flags = others.filter((column) => hasRole(column, "diverged")).map(table.cells);
  const siblings = others.filter((column) => isAboutValidation(column) && !/time/i.test(column)).map(table.cells);

  return (rows) => {
    const explicit = rows.findIndex(
      (row) => !Number.isFinite(losses[row] ?? 0) || flags.some((cells) => /^(1|true)$/i.test(String(cells[row]))),
    );
    if (explicit >= 0) return explicit;
    const last = rows.findLastIndex((row) => losses[row] !== undefined);
    const [before, after] = [rows.slice(0, last + 1), rows.slice(last + 1)];

    // An empty loss on a row like those that always had one: it has other validation results, or no row ever lacked it.
    const lossMissing = (isLike: (row: number) => boolean): boolean =>
      before.every((row) => isLike(row) === (losses[row] !== undefined)) &&
      after.some((row) => isLike(row) && (last < 0 || steps[row] !== steps[rows[last]]));
    const everyRowHadOne = last > 0 && after.every((row) => training.every((cells) => isBlank(cells[row])));
    const diverged =
      training.some((cells) => endsNotFinite(after.map((row) => cells[row]))) ||
      siblings.some((cells) => lossMissing((row) => !isBlank(cells[row]))) ||
      (everyRowHadOne && lossMissing(() => true));
    return diverged ? last + 1 : -1;
  };
}
