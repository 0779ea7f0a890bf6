// Fills in the settings that were not given, from the data and from the model that a run starts with.
import type { Dataset } from "../data/dataset.js";
import type { DataKind } from "../data/preparation.js";
import { InputError } from "../errors.js";
import { flagOf } from "../fields.js";
import { isLanguage, type ModelConfig } from "../models/config.js";
import { shapeSettingsOf } from "./architecture.js";
import { dataPerStep, type Settings } from "./settings.js";

export type DataFacts = Pick<Dataset, "preparation" | "size">;

interface Recipe {
  /** The first is the default. */
  models: Settings["model"][];
  batch: number;
  width: number;
  lr: number;
  /** Past this many steps, Muon's best rate falls with about the cube root of the run's length. */
  stepsAtFullRate?: number;
  steps: number;
  /** Past this many passes over its data, a small model learns it by heart. */
  epochs: number;
  fewestSteps: number;
}

const RECIPES: Record<DataKind, Recipe> = {
  text: {
    models: ["gpt", "llama"],
    batch: 16,
    width: 128,
    lr: 0.02,
    stepsAtFullRate: 500,
    steps: 1500,
    epochs: 15,
    fewestSteps: 20,
  },
  images: {
    models: ["vit", "mlp"],
    batch: 128,
    width: 64,
    lr: 0.01,
    steps: 3000,
    epochs: 100,
    fewestSteps: 200,
  },
  table: { models: ["mlp"], batch: 128, width: 64, lr: 0.01, steps: 1500, epochs: 40, fewestSteps: 200 },
};

/** Settings that belong to some kinds of data or some models only. */
const APPLIES_TO: Partial<Record<keyof Settings, string[]>> = {
  tokenizer: ["text"],
  context: ["text"],
  textColumn: ["text"],
  imageSize: ["images"],
  augment: ["images"],
  longTail: ["images"],
  target: ["table"],
  task: ["table"],
  heads: ["gpt", "llama", "vit"],
  kvHeads: ["llama"],
  patch: ["vit"],
};

const WEIGHT_DECAY = 0.1;
/** Random crops only slow a run that is too short to overfit. */
const EPOCHS_WORTH_AUGMENTING = 10;
/** Shares of the usual rate: low enough to leave a loaded model as good as it was, unless it must give up channels. */
const LOADED_RATE = { keeping: 0.05, cutting: 0.25 };
/** Past this the logits take most of the memory, and a token holds about four bytes of text, so batches are smaller. */
const LARGE_VOCABULARY = 2 ** 14;
const LOADED_TEXT = { context: 256, tokens: 1024 };

/** The steps of a run that the data can feed before the model overfits. */
export function usefulSteps(steps: number, perStep: number, { preparation, size }: DataFacts): number {
  const { epochs, fewestSteps } = RECIPES[preparation.type];
  return Math.min(steps, Math.max(fewestSteps, Math.ceil((epochs * size) / perStep)));
}

export function modelFor(kind: DataKind, asked: Settings["model"] | undefined, path: string): Settings["model"] {
  const { models } = RECIPES[kind];
  if (!asked || models.includes(asked)) return asked ?? models[0];
  const holds = kind === "table" ? "a table" : kind;
  throw new InputError(
    `--model ${asked} cannot learn from ${holds}, which ${path} holds. Use --model ${models.join(" or ")}.`,
  );
}

/** The names among `given` that mean nothing for this data and model. */
export function strayAmong(given: object, kind: DataKind, model: Settings["model"]): string[] {
  return Object.keys(given).filter((name) =>
    APPLIES_TO[name as keyof Settings]?.every((to) => to !== kind && to !== model),
  );
}

/** `loaded` is the model that the run starts from, if any. */
export function resolveSettings(asked: Partial<Settings>, data: DataFacts, loaded?: ModelConfig): Settings {
  const { preparation, size } = data;
  const recipe = RECIPES[preparation.type];
  const given = loaded ? { ...loadedDefaults(asked, loaded), ...asked } : asked;
  const { model = recipe.models[0], optimizer = "bmuon", keep = 0.25, accumulate = 1, width = recipe.width } = given;
  const { batch = defaultBatch(data), heads = 4 } = given;
  const context = preparation.type === "text" ? (given.context ?? 64) : undefined;
  const perStep = dataPerStep({ batch, accumulate, context });
  const steps = given.steps ?? usefulSteps(recipe.steps, perStep, data);
  const muonRate = recipe.lr * (loaded ? LOADED_RATE[keep < 1 ? "cutting" : "keeping"] : 1);
  const adamRate = (muonRate * recipe.width) / (4 * width);
  const forLength = loaded ? 1 : Math.min(1, Math.cbrt((recipe.stepsAtFullRate ?? steps) / steps));
  const lr = given.lr ?? (movesEntriesByRate(optimizer) ? adamRate : Number((muonRate * forLength).toPrecision(2)));
  // The decay that follows the run's length helps a short run on text, and harms one on images.
  const retiresOnImages = preparation.type === "images" && optimizer === "bmuon" && given.retire !== false;
  const sharesMatrices = optimizer === "switch" || (given.muonOn ?? "all") !== "all";

  const settings: Settings = {
    model,
    optimizer,
    keep,
    retire: true,
    steps,
    batch,
    accumulate,
    ...(preparation.type === "text" && { tokenizer: preparation.tokenizer.type, context }),
    ...(preparation.type === "images" && {
      augment: steps * perStep > EPOCHS_WORTH_AUGMENTING * size ? "crop" : "none",
      patch: Math.ceil(Math.sqrt(preparation.height * preparation.width) / 4),
    }),
    width,
    layers: model === "mlp" ? 3 : 4,
    heads,
    kvHeads: heads,
    hidden: 4 * width,
    lr,
    auxiliaryLr: sharesMatrices ? adamRate : (optimizer === "variance-muon" ? muonRate : lr) / 2,
    weightDecay: WEIGHT_DECAY,
    mlpWeightDecay: given.weightDecay ?? (retiresOnImages ? WEIGHT_DECAY : undefined),
    schedule: "hold",
    warmup: 0.05,
    finalLr: 0.01,
    clip: 1,
    polar: given.polarSteps ? "classic" : "fast",
    ...(optimizer === "switch" && { switchAt: 0.25 }),
    evalEvery: Math.max(5, Math.round(usefulSteps(steps, perStep, data) / 20)),
    seed: 1,
    ...given,
  };
  for (const name of strayAmong(settings, preparation.type, model)) delete settings[name as keyof Settings];
  return settings;
}

/** Each entry's update is about the rate itself, so these need a far lower one than Muon. */
export function movesEntriesByRate(optimizer: Settings["optimizer"]): boolean {
  return optimizer === "adamw" || optimizer === "variance-muon";
}

function defaultBatch({ preparation, size }: DataFacts): number {
  const { batch } = RECIPES[preparation.type];
  if (preparation.type !== "text") return Math.min(batch, size);
  return preparation.tokenizer.vocabulary > LARGE_VOCABULARY ? batch / 2 : batch;
}

/** A loaded model keeps its shape and its channels, and takes ordinary decay. */
function loadedDefaults(asked: Partial<Settings>, loaded: ModelConfig): Partial<Settings> {
  const shape = shapeSettingsOf(loaded);
  for (const [name, value] of Object.entries(shape)) {
    const other = asked[name as keyof Settings];
    if (other === undefined || other === value) continue;
    const remedy = name === "hidden" ? "Leave it out, and narrow the model with --keep" : "Leave it out";
    throw new InputError(`${flagOf(name)} ${other} does not match the --init model, which has ${value}. ${remedy}.`);
  }
  const defaults = { ...shape, keep: 1, weightDecay: WEIGHT_DECAY };
  if (!isLanguage(loaded)) return defaults;
  const context = asked.context ?? Math.min(loaded.context, LOADED_TEXT.context);
  return { ...defaults, context, batch: Math.min(RECIPES.text.batch, Math.ceil(LOADED_TEXT.tokens / context)) };
}
