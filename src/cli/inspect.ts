import type { Command } from "commander";
import { readRuns } from "../logs/read.js";
import type { LoggedRun } from "../logs/runs.js";
import { amount, counted } from "../words.js";
import { addLogFlags, type LogFlags, logOptions } from "./log-flags.js";
import { note, write, writeJson } from "./output.js";

export function define(command: Command): void {
  command
    .description("show what is read from logs, and from which columns")
    .argument("<path...>", "log files or folders of runs");
  addLogFlags(command).addHelpText("after", "\nExample:\n  muonkit inspect runs/muon --metric val_loss").action(run);
}

async function run(paths: string[], flags: LogFlags & { json?: boolean }): Promise<void> {
  const found: string[] = [];
  const groups: LoggedRun[][] = [];
  for (const path of paths) groups.push(await readRuns(path, logOptions(flags), found));
  const [runs, notes] = [groups.flat(), [...new Set(found)]];
  if (flags.json) writeJson({ runs, notes });
  else write(runs.map(describe).join("\n"));
  for (const text of notes) note(`Note: ${text}`);
}

function describe({ name, seed, status, divergedAtStep, clock, columns, points }: LoggedRun): string {
  const span = (key: "loss" | "step" | "data" | "seconds"): string =>
    points.length === 0
      ? "none"
      : [points[0], points[points.length - 1]].map((point) => amount(point[key] ?? NaN)).join(" → ");
  const state = status === "ok" ? "ok" : `diverged at step ${divergedAtStep}`;
  return [
    `${name}: ${state}, ${counted(points.length, "point")}, ${seed === null ? "no seed" : `seed ${seed}`}`,
    `  loss   ${span("loss")}, from "${columns.metric}"`,
    `  steps  ${span("step")}, from "${columns.step}"`,
    ...(columns.data ? [`  data   ${span("data")}, from "${columns.data}"`] : []),
    `  time   ${clock ? `${span("seconds")} s of ${clock} clock, from "${columns.time}"` : "no clock"}\n`,
  ].join("\n");
}
