// Follows a log's steps through new runs and resumes.

export type Column = (number | undefined)[];

/** The rows of one run that stand, and its counters continued across restarts. */
export interface Timeline {
  rows: number[];
  /** The steps that it was resumed at. */
  resumes: number[];
  /** Each counter's value at each of `rows`. */
  counters: Column[];
}

/** A clock or a count of data, which only rises unless it is restarted. */
export interface Counter {
  values: Column;
  /** Rows at which it is known to restart. */
  restarts?: Set<number>;
  /** A date, which never restarts. */
  isDate?: boolean;
}

/** A column of per-step times or sizes stays level or falls often, where a counter does not. */
export function isCumulative(values: Column, steps: Column): boolean {
  let [previous, rises, falls, level] = [-1, 0, 0, 0];
  values.forEach((value, row) => {
    if (value === undefined || steps[row] === undefined) return;
    if (previous >= 0 && (steps[row] as number) > (steps[previous] as number)) {
      if (value > (values[previous] as number)) rises++;
      else if (value < (values[previous] as number)) falls++;
      else level++;
    }
    previous = row;
  });
  return previous >= 0 && (rises > 0 ? falls <= Math.max(rises > 2 ? 1 : 0, rises / 10) : falls + level === 0);
}

/**
 * A step that falls back to the start begins a new run. One that falls back part-way, or gives a second loss for its
 * step, is a resume, whose rows replace the earlier ones.
 */
export function followSteps(steps: Column, losses: Column, counters: Counter[]): Timeline[] {
  const timelines: Timeline[] = [];
  let offsets: number[] = [];
  /** Counters that have had no reading since a resume, with what they read at its step before it. */
  let resumed = new Map<number, number | undefined>();
  const stepOf = (row: number): number => steps[row] as number;

  steps.forEach((step, row) => {
    if (step === undefined) return;
    let line = timelines.at(-1);
    const lastStep = line ? stepOf(line.rows[line.rows.length - 1]) : Infinity;
    if (!line || (step < lastStep && step <= stepOf(line.rows[0]))) {
      line = { rows: [], resumes: [], counters: counters.map(() => []) };
      timelines.push(line);
      offsets = counters.map(() => 0);
      resumed = new Map();
    } else if (step <= lastStep) {
      const { rows } = line;
      let keep = rows.findLastIndex((earlier) => stepOf(earlier) <= step) + 1;
      // A row with a loss also replaces an earlier loss at its own step.
      for (let index = keep - 1; losses[row] !== undefined && index >= 0 && stepOf(rows[index]) === step; index--) {
        if (losses[rows[index]] !== undefined) keep = index;
      }
      if (keep < rows.length) {
        const sameStep = stepOf(rows[keep]) === step;
        if (step < lastStep || losses[rows[keep]] !== losses[row]) line.resumes.push(step);
        resumed = new Map(line.counters.map((values, counter) => [counter, sameStep ? values[keep] : undefined]));
        for (const list of [rows, ...line.counters]) list.length = keep;
      }
    }

    for (const [counter, { values, restarts, isDate }] of counters.entries()) {
      const [reading, kept] = [values[row], line.counters[counter]];
      const index = reading === undefined ? -1 : kept.findLastIndex((value) => value !== undefined);
      if (reading !== undefined && index >= 0 && !isDate) {
        const [last, from] = [kept[index] as number, stepOf(line.rows[index])];
        const sinceLast = from > 0 ? (last / from) * (step - from) : 0;
        // Just after a resume, a reading nearer to the time since the last row than to the total has restarted.
        const least = resumed.has(counter) ? Math.max(last, last / 2 + sinceLast) : step > from ? last : last / 2;
        if (restarts?.has(row) || reading + offsets[counter] < least) {
          // A job that validates as it resumes reads about 0, at the step that it carries on from.
          offsets[counter] = (reading <= sinceLast / 10 ? resumed.get(counter) : undefined) ?? last;
        }
      }
      if (reading !== undefined) resumed.delete(counter);
      kept.push(reading === undefined ? undefined : reading + offsets[counter]);
    }
    line.rows.push(row);
  });
  return timelines;
}

/** Fills a counter's gaps from the rows around them, by step. What lies past its last reading stays undefined. */
export function filledIn(values: Column, steps: number[]): Column {
  const filled = [...values];
  let previous = -1;
  values.forEach((value, index) => {
    if (value === undefined) {
      if (previous >= 0 && steps[index] === steps[previous]) filled[index] = values[previous];
      return;
    }
    const [from, base] = previous < 0 ? [0, 0] : [steps[previous], values[previous] as number];
    for (let gap = previous + 1; gap < index; gap++) {
      filled[gap] ??=
        steps[index] === from ? value : base + ((value - base) * (steps[gap] - from)) / (steps[index] - from);
    }
    previous = index;
  });
  return filled;
}
