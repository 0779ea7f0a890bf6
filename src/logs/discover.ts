// Finds the logs under a path.
import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, extname, join, resolve } from "node:path";
import { InputError } from "../errors.js";
import { isMlflowRun } from "./formats/mlflow.js";

export interface Source {
  kind: "file" | "events" | "mlflow";
  /** The file, or the folder where a run is several files. */
  path: string;
  files: string[];
  /** Where the run's config would be. */
  folder: string;
  /** Set where the path names one metric's file. */
  metric?: string;
}

const LOG_FILE = /\.(csv|tsv|jsonl|ndjson|txt|log|out)$|^(metrics|history|logs?|log_history)\.json$/i;
const NOT_LOGS = /^(readme|license|requirements|vocab|merges)\b/i;
const TRAINER_STATE = "trainer_state.json";

/** `run2` comes before `run10`. */
const padded = (name: string): string => name.replace(/\d+/g, (digits) => digits.padStart(20, "0"));
const byNumber = (a: string, b: string): number => (padded(a) < padded(b) ? -1 : 1);
const isEvents = (name: string): boolean => name.includes("tfevents");
const file = (path: string, folder = dirname(path)): Source => ({ kind: "file", path, files: [path], folder });

export function discover(path: string): Source[] {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new InputError(`${path} does not exist. Give a log file or a folder of runs.`);
  if (stats.isDirectory()) return [...sourcesUnder(path, new Set())];
  if (isEvents(basename(path))) return [{ ...file(path), kind: "events" }];
  const [run, parent] = [join(path, "..", ".."), basename(dirname(resolve(path)))];
  if (parent === "metrics" && !extname(path) && isMlflowRun(run)) {
    return [{ kind: "mlflow", path: run, files: [], folder: run, metric: basename(path) }];
  }
  return [file(path)];
}

function* sourcesUnder(folder: string, visited: Set<string>): Generator<Source> {
  // A link such as `latest` leads to a run that must not count twice.
  const real = realpathSync(folder);
  if (visited.has(real)) return;
  visited.add(real);
  if (isMlflowRun(folder)) return yield { kind: "mlflow", path: folder, files: [], folder };

  const names = readdirSync(folder)
    .filter((name) => !name.startsWith(".") && name !== "node_modules")
    .sort(byNumber);
  // Each Hugging Face checkpoint repeats the history so far.
  const checkpoints = names.filter((name) => /^checkpoint-\d+$/.test(name)).reverse();
  const state = [".", ...checkpoints].map((name) => join(folder, name, TRAINER_STATE)).find(existsSync);
  if (state) return yield file(state, folder);

  const events = names.filter(isEvents).map((name) => join(folder, name));
  // AlgoPerf writes its evaluations three times over.
  const algoPerf = names.includes("eval_measurements.csv");
  if (events.length > 0 && !algoPerf) yield { kind: "events", path: folder, files: events, folder };
  for (const name of names) {
    const path = join(folder, name);
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats?.isDirectory()) yield* sourcesUnder(path, visited);
    else if (
      stats?.isFile() &&
      LOG_FILE.test(name) &&
      !NOT_LOGS.test(name) &&
      !(algoPerf && name === "measurements.csv")
    )
      yield file(path);
  }
}
