// MLflow's file store: metrics/<name>, with lines of "milliseconds value step".
import { existsSync, readdirSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import { parseNumber } from "../../data/numbers.js";
import { cutOffNote } from "../../data/table.js";
import { InputError } from "../../errors.js";
import type { Log, LogOptions } from "../log.js";
import { readLogText } from "../read-file.js";
import { collectSeries } from "../series.js";

function metricFiles(run: string): string[] {
  const folder = join(run, "metrics");
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" }).sort();
  return names.filter((name) => !name.startsWith(".") && statSync(join(folder, name)).isFile());
}

export function isMlflowRun(folder: string): boolean {
  const files = metricFiles(folder);
  return files.length > 0 && !files.some((name) => /\.(csv|tsv|jsonl?|txt|log)$|tfevents/i.test(name));
}

export function readMlflowRun(folder: string, options: LogOptions, notes: string[]): Log {
  const series = collectSeries(folder, options);
  const meta = join(folder, "meta.yaml");
  const start = existsSync(meta) ? /^start_time: (\d+)/m.exec(readLogText(meta))?.[1] : undefined;
  for (const file of metricFiles(folder)) {
    const [name, path] = [file.replaceAll(sep, "/"), join(folder, "metrics", file)];
    if (!series.wants(name)) continue;
    const lines = readLogText(path).split("\n");
    let previous = 0;
    for (const [index, line] of lines.entries()) {
      if (line.trim() === "") continue;
      const [time, value, step] = line
        .trim()
        .split(/\s+/)
        .map((word) => parseNumber(word, ".") ?? undefined);
      // A cut through the last number leaves a smaller step.
      if (index === lines.length - 1 && (step === undefined || step < previous)) notes.push(cutOffNote(path));
      else if (time === undefined || value === undefined) {
        throw new InputError(`${path}, line ${index + 1} is not MLflow's "time value step". Correct or remove it.`);
      } else series.add(name, step ?? 0, value, time / 1000);
      previous = step ?? 0;
    }
  }
  return series.toLog(start ? [Number(start) / 1000] : []);
}
