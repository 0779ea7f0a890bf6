// A saved model: config.json and model.safetensors.
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { allFinite, type Named, type NdArray, shapeMismatch } from "../arrays.js";
import { BYTE_VOCABULARY } from "../data/split.js";
import { InputError } from "../errors.js";
import { type GptConfig, gpt, gptSchema } from "../models/gpt.js";
import { readTensors, writeAtomically, writeTensors } from "./files.js";
import { FORMATS, parseStored } from "./version.js";

export const RUN_FILES = {
  config: "config.json",
  model: "model.safetensors",
  metrics: "metrics.jsonl",
  checkpoint: "checkpoint.safetensors",
};

const MAX_CONFIG_BYTES = 2 ** 20;

export interface SavedModel {
  config: GptConfig;
  params: Named<NdArray>;
}

const modelSchema = z.object({
  model: gptSchema.refine(({ vocabulary }) => vocabulary === BYTE_VOCABULARY, "the vocabulary is not the 256 bytes"),
  tokenizer: z.object({ type: z.literal("bytes") }),
});

export function readConfig<T>(folder: string, schema: z.ZodType<T>): T {
  const path = join(folder, RUN_FILES.config);
  if (statSync(path).size > MAX_CONFIG_BYTES)
    throw new InputError(`${path} was not written by muonkit: it is over 1 MiB.`);
  return parseStored(FORMATS.run, schema, new TextDecoder().decode(readFileSync(path)), path);
}

/** `training` says how the model came about. Loading the model does not need it. */
export function writeConfig(folder: string, model: GptConfig, training: object): Promise<void> {
  const config = { ...FORMATS.run, model, tokenizer: { type: "bytes" }, training };
  return writeAtomically(join(folder, RUN_FILES.config), `${JSON.stringify(config, null, 2)}\n`);
}

export function holdsRun(folder: string): boolean {
  try {
    readConfig(folder, z.object({}));
    return true;
  } catch {
    return false;
  }
}

export function writeWeights(folder: string, params: Named<NdArray>, allocation: number[][]): Promise<void> {
  const metadata: Named<string> = allocation.flat().some((share) => share < 1)
    ? { allocation: JSON.stringify(allocation) }
    : {};
  return writeTensors(join(folder, RUN_FILES.model), { tensors: params, metadata });
}

export function loadModel(folder: string): SavedModel {
  if (!existsSync(join(folder, RUN_FILES.config))) {
    const cause = existsSync(folder) ? `is not a folder with a ${RUN_FILES.config}` : "does not exist";
    throw new InputError(`${folder} ${cause}. Give the folder that "muonkit train" wrote.`);
  }
  const config = readConfig(folder, modelSchema).model;
  const path = join(folder, RUN_FILES.model);
  if (!existsSync(path)) {
    throw new InputError(`${path} does not exist. If its run was cut short, finish it with "muonkit train --resume".`);
  }
  const params = readTensors(path).tensors;
  const fault =
    shapeMismatch(gpt(config).parameters, params) ?? (allFinite(params) ? undefined : "a weight is not finite");
  if (fault)
    throw new InputError(
      `${path} is not the model that ${RUN_FILES.config} describes: ${fault}. Restore the run's own file.`,
    );
  return { config, params };
}
