// Tables that hold several runs or metrics, taken apart into one log for each run.
import { basename } from "node:path";
import { groupBy } from "../arrays.js";
import { isBlank, numbersIn, rowPicker, type Table } from "../data/table.js";
import { InputError } from "../errors.js";
import { secondsIn } from "./clock.js";
import { type Log, type LogOptions, NoLossError } from "./log.js";
import { columnsFor, findColumn, higherIsBetter, isAboutValidation, isLoss, plain } from "./names.js";
import { collectSeries } from "./series.js";

/** Each is read when it is called, so that one run without the metric does not hide the others. */
export function logsIn(table: Table, options: LogOptions, notes: string[]): (() => Log)[] {
  if (table.columns.slice(1).every((column) => column.includes(" - "))) return splitWide(table, options, notes);
  const [[names], [value], [split]] = (["metricName", "value", "split"] as const).map((role) =>
    columnsFor(role, table.columns),
  );
  return splitByRun(table, options, value && names).map((log) => () => {
    if (names && value) return { ...joinLong(log.table, names, value, options), label: log.label };
    if (value && !options.metric && !table.columns.some(isLoss))
      return { ...log, metric: unnamedMetric(table, value, notes) };
    return split && !table.columns.some(isAboutValidation) ? { ...log, table: spreadSplits(log.table, split) } : log;
  });
}

/** Weights & Biases: the axis, then `<run> - <metric>` columns. */
function splitWide(table: Table, options: LogOptions, notes: string[]): (() => Log)[] {
  const [axis, ...rest] = table.columns;
  if (axis === "Step" && !options.step) {
    notes.push(
      "In a Weights & Biases download, Step may count calls to the logger. If runs log at different intervals, export with another axis.",
    );
  }
  const divide = (column: string): string[] => [
    column.slice(0, column.lastIndexOf(" - ")),
    column.slice(column.lastIndexOf(" - ") + 3),
  ];
  const one = options.metric === undefined ? undefined : findColumn(rest, options.metric);
  const runs = groupBy(
    rest.filter((column) => !/__(min|max)$/i.test(column)),
    (column) => divide(column)[0],
  );
  const pick = rowPicker(table);
  return [...runs]
    .filter(([, own]) => !one || own.includes(one))
    .map(([label, own]) => () => {
      const cells = own.map(table.cells);
      const rows = pick([...table.lines.keys()].filter((row) => cells.some((column) => !isBlank(column[row]))));
      const columns = [axis, ...own.map((column) => divide(column)[1])];
      const view = {
        ...rows,
        columns,
        cells: (name: string) => rows.cells(name === axis ? axis : `${label} - ${name}`),
      };
      return { label, table: view, metric: one && divide(one)[1] };
    });
}

function splitByRun(table: Table, options: LogOptions, metricNames?: string): Log[] {
  const asked = options.run === undefined ? [] : [findColumn(table.columns, options.run)];
  if (asked.includes(undefined)) throw new InputError(`${table.source} has no column "${options.run}" for --run.`);
  const seeds = columnsFor("seed", table.columns);
  const keys = [...new Set([...columnsFor("run", table.columns), ...(asked as string[]), ...seeds])].filter(
    (key) => key !== metricNames,
  );
  // A key that is logged once holds for the rows after it.
  const parts = keys.map((key) => {
    const cells = table.cells(key);
    let last = cells.find((cell) => !isBlank(cell));
    return cells.map((cell) => {
      last = isBlank(cell) ? last : cell;
      return `${seeds.includes(key) ? "seed " : ""}${String(last).trim()}`;
    });
  });
  const varying = parts.filter((part) => part.some((value) => value !== part[0]));
  if (varying.length === 0) return [{ table }];
  const pick = rowPicker(table);
  const groups = groupBy(table.lines.keys(), (row) => varying.map((part) => part[row]).join(" "));
  return [...groups].map(([label, rows]) => ({ label, table: pick(rows) }));
}

/** One row for each value, as in MLflow's download, which may repeat rows and put them in any order. */
function joinLong(table: Table, nameColumn: string, valueColumn: string, options: LogOptions): Log {
  const [stepColumn] = [...columnsFor("step", table.columns), ...columnsFor("epoch", table.columns)];
  if (!stepColumn) throw new NoLossError(`${table.source} has metrics and values, but no column of steps.`);
  const [timeColumn] = columnsFor("wallClock", table.columns);
  const [names, steps, values] = [
    table.cells(nameColumn),
    numbersIn(table, stepColumn, true),
    numbersIn(table, valueColumn),
  ];
  const times = timeColumn ? secondsIn(table, timeColumn) : [];
  const rows = [...table.lines.keys()].sort(
    (a, b) => (times[a] ?? 0) - (times[b] ?? 0) || (timeColumn ? (steps[a] ?? 0) - (steps[b] ?? 0) : 0),
  );
  const series = collectSeries(table.source, options);
  for (const same of groupBy(rows, (row) =>
    timeColumn ? `${names[row]} ${steps[row]} ${values[row]} ${times[row]}` : row,
  ).values()) {
    const [row] = same;
    series.add(String(names[row]).trim(), steps[row] ?? 0, values[row] ?? NaN, times[row] ?? NaN);
  }
  const log = series.toLog([]);
  const seeds = columnsFor("seed", table.columns);
  const cells: Table["cells"] = (column) => (seeds.includes(column) ? table : log.table).cells(column);
  return { ...log, table: { ...log.table, columns: [...log.table.columns, ...seeds], cells } };
}

/** TensorBoard's download names its metric in the file's name at most. */
function unnamedMetric({ source }: Table, value: string, notes: string[]): string {
  const tag = /tag-(.*)\.\w+$/i.exec(basename(source))?.[1] ?? basename(source).replace(/\.\w+$/, "");
  const training =
    /(^|_)train(ing)?_(epoch_)?loss|loss_train/.test(plain(tag)) ||
    (tag !== basename(source).replace(/\.\w+$/, "") && !isAboutValidation(basename(source)));
  if (training || higherIsBetter(tag)) {
    throw new NoLossError(
      `By its name, ${source} holds "${tag}", not a validation loss. To use it, add --metric ${value}.`,
    );
  }
  notes.push(`A column named only "${value}" was taken as the validation loss.`);
  return value;
}

/** A `loss` beside a `split` column becomes `train/loss` and `val/loss`. */
function spreadSplits(table: Table, splitColumn: string): Table {
  const splits = table.cells(splitColumn).map((cell) => String(cell).trim());
  const kinds = [...new Set(splits)];
  if (!kinds.some(isAboutValidation) || kinds.length > 10) return table;
  const spread = new Map(
    table.columns.filter(isLoss).flatMap((loss) => kinds.map((kind) => [`${kind}/${loss}`, { kind, loss }])),
  );
  return {
    ...table,
    columns: [...table.columns.filter((column) => !isLoss(column)), ...spread.keys()],
    cells(column) {
      const from = spread.get(column);
      return from
        ? table.cells(from.loss).map((cell, row) => (splits[row] === from.kind ? cell : undefined))
        : table.cells(column);
    },
  };
}
