// The seed and batch size that a run's folder records.
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Run } from "../compare/run.js";
import type { Cell } from "../data/table.js";
import { flattened, parseLoosely } from "./formats/json.js";
import { columnsFor } from "./names.js";
import { readLogText } from "./read-file.js";
import { asSeed } from "./runs.js";

const CONFIGS = ["config", "hparams", "args", "params", "flags_0", ".hydra/config"].flatMap((name) =>
  ["json", "yaml", "yml"].map((extension) => `${name}.${extension}`),
);
const MLFLOW_PARAMS = ["seed", "random_seed", "batch_size"];
const MAX_BYTES = 2 ** 20;

export async function readRunConfig(folder: string): Promise<Pick<Run, "seed" | "batchSize">> {
  const settings = new Map<string, Cell>();
  const isSmallFile = (path: string): boolean =>
    existsSync(path) && statSync(path).isFile() && statSync(path).size <= MAX_BYTES;
  for (const name of MLFLOW_PARAMS) {
    const path = join(folder, "params", name);
    if (isSmallFile(path)) settings.set(name, readLogText(path));
  }
  for (const path of CONFIGS.map((name) => join(folder, name)).filter(isSmallFile)) {
    const content = await parseConfig(path).catch(() => undefined);
    const shallowFirst = [...flattened(content)].sort(([a], [b]) => a.split("/").length - b.split("/").length);
    for (const [key, value] of shallowFirst) {
      // Weights & Biases wraps each setting as { value }.
      const name = key
        .replace(/\/value$/, "")
        .split("/")
        .at(-1) as string;
      if (!settings.has(name)) settings.set(name, value);
    }
  }
  const setting = (role: "seed" | "batchSize"): Cell => settings.get(columnsFor(role, [...settings.keys()])[0]);
  return { seed: asSeed(setting("seed")), batchSize: Number(setting("batchSize")) || null };
}

/** Python's YAML tags are passed over, and nothing in the file is run. One that cannot be read gives no settings. */
async function parseConfig(path: string): Promise<unknown> {
  const text = readLogText(path);
  return path.endsWith(".json") ? parseLoosely(text) : (await import("yaml")).parseDocument(text).toJS();
}
