// Refuses a run that cannot fit, from its shapes alone.
import { totalmem } from "node:os";
import { InputError } from "../errors.js";
import { gpt } from "../models/gpt.js";
import { parameterCount } from "../models/model.js";
import type { Device } from "../runtime/device.js";
import type { Plan } from "./plan.js";

const GIB = 2 ** 30;
const WASM_ADDRESS_SPACE = 4 * GIB;
/** Weights, gradients and state, each in the engine and outside it, and the best weights so far. */
const COPIES_OF_WEIGHTS = 14;

/** Peak bytes, fitted to measured runs. */
export function estimateMemory({ config, settings }: Plan): number {
  const { batch, context, width, hidden, heads, layers } = settings;
  // The backward pass keeps these for each layer, and works in about two layers' worth more.
  const perToken = (layers + 2) * (10 * width + 3 * hidden + 1.5 * heads * context) + 4 * config.vocabulary;
  return 4 * (COPIES_OF_WEIGHTS * parameterCount(gpt(config).parameters) + batch * context * perToken);
}

export function checkMemory(plan: Plan, device: Device["name"]): void {
  const machine = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  const available = device === "wasm" ? Math.min(machine, WASM_ADDRESS_SPACE) : machine;
  const needed = estimateMemory(plan);
  if (needed <= available) return;
  throw new InputError(
    `This run needs about ${(needed / GIB).toFixed(1)} GiB of memory, and device ${device} has ${(available / GIB).toFixed(1)} GiB. ` +
      "Lower --width, --hidden, --layers or --context, or lower --batch and raise --accumulate.",
  );
}
