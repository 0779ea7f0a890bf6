// Finds a log's axes.
import type { Run } from "../compare/run.js";
import { numbersIn, type Table } from "../data/table.js";
import { InputError } from "../errors.js";
import { listed } from "../words.js";
import { secondsIn } from "./clock.js";
import type { LogOptions } from "./log.js";
import { columnsFor, findColumn, hasRole } from "./names.js";
import { type Column, isCumulative } from "./timeline.js";

export interface Axis {
  column: string;
  values: Column;
}

export interface Axes {
  step: Axis;
  stepUnit: Run["stepUnit"];
  data?: Axis;
  time?: Axis;
  optimizerTime?: Axis;
}

export function findAxes(table: Table, losses: Column, options: LogOptions, notes: string[]): Axes {
  const { columns, source } = table;
  const named = (flag: "step" | "data" | "time"): string[] | undefined => {
    if (options[flag] === undefined) return undefined;
    const column = findColumn(columns, options[flag]);
    if (column === undefined)
      throw new InputError(`${source} has no column "${options[flag]}" for --${flag}. It has ${listed(columns, 20)}.`);
    return [column];
  };
  const counts = named("data") ?? [...columnsFor("tokens", columns), ...columnsFor("samples", columns)];
  const readCounts = (column: string): Column => numbersIn(table, column, !hasRole(column, "epoch"));

  let step: Axis | undefined;
  if (options.step === "row" && !columns.includes("row")) {
    let count = 0;
    step = { column: "row", values: losses.map((loss) => (loss === undefined ? undefined : ++count)) };
  } else {
    const candidates = named("step") ?? [...columnsFor("step", columns), ...columnsFor("epoch", columns), ...counts];
    const axes = candidates.map((column) => ({ column, values: readCounts(column) }));
    const lacking = ({ values }: Axis): number =>
      losses.findIndex(
        (loss, row) => loss !== undefined && !((values[row] ?? NaN) >= 0 && Number.isFinite(values[row])),
      );
    step = axes.find((axis) => lacking(axis) < 0);
    if (axes.length === 0)
      throw new InputError(`${source} has no column of steps among ${listed(columns, 20)}. Name one with --step.`);
    if (!step)
      throw new InputError(
        `${source}, line ${table.lines[lacking(axes[0])]} has a loss but no usable "${axes[0].column}". Correct or remove it.`,
      );
  }
  const steps = step.values;

  const firstCumulative = (
    candidates: string[],
    read: (column: string) => Column,
    asked: boolean,
  ): Axis | undefined => {
    for (const column of candidates) {
      const values = read(column).map((value) => (Number.isFinite(value) ? value : undefined));
      if (isCumulative(values, steps)) return { column, values };
      const cause = `"${column}" in ${source} is not a running total`;
      if (asked) throw new InputError(`${cause}. Name a column that is.`);
      if (values.some((value) => value !== undefined)) notes.push(`${cause}, and was not used.`);
    }
    return undefined;
  };
  const readSeconds = (column: string): Column => secondsIn(table, column);
  const clocks = named("time") ?? [...columnsFor("trainingClock", columns), ...columnsFor("wallClock", columns)];
  return {
    step,
    stepUnit: step.column === "row" ? "rows" : hasRole(step.column, "epoch") ? "epochs" : "steps",
    data: firstCumulative(counts, readCounts, options.data !== undefined),
    time: firstCumulative(clocks, readSeconds, options.time !== undefined),
    optimizerTime: firstCumulative(columnsFor("optimizerClock", columns), readSeconds, false),
  };
}
