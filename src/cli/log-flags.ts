// The flags that say how to read logs, for `inspect` and `compare`.
import type { Command } from "commander";
import { InputError } from "../errors.js";
import type { LogOptions } from "../logs/log.js";

export type LogFlags = { [Name in keyof LogOptions]?: string[] };

export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function addLogFlags(command: Command): Command {
  return command
    .option("--metric <name>", "the loss to read (default: the one validation loss)", repeated)
    .option("--step <column>", "the column of steps, or `row` to count rows", repeated)
    .option("--data <column>", "a running count of tokens or samples", repeated)
    .option("--time <column>", "a running clock", repeated)
    .option("--clock <training|wall>", "whether that clock leaves out validation (default: by its name)", repeated)
    .option("--run <column>", "a column that tells the runs of one table apart", repeated)
    .option("--json", "print one JSON object");
}

/** `NAME=VALUE` holds for that strategy alone, and a bare value for the others. */
export function valueFor(values: string[] | undefined, name: string, names: string[]): string | undefined {
  const own = values?.findLast((value) => value.startsWith(`${name}=`));
  return (
    own?.slice(name.length + 1) ?? values?.findLast((value) => !names.some((other) => value.startsWith(`${other}=`)))
  );
}

export function logOptions(flags: LogFlags, name = "", names: string[] = []): LogOptions {
  const [metric, step, data, time, clock, run] = (["metric", "step", "data", "time", "clock", "run"] as const).map(
    (flag) => valueFor(flags[flag], name, names),
  );
  if (clock !== undefined && clock !== "training" && clock !== "wall")
    throw new InputError(`--clock ${clock}: must be training or wall.`);
  return { metric, step, data, time, clock, run };
}
