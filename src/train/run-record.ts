// What config.json says of a run, and whether a folder may be trained into.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import type { Named, NdArray } from "../arrays.js";
import { InputError } from "../errors.js";
import { flagOf } from "../fields.js";
import { hiddenWidthsSchema } from "../models/config.js";
import { DEVICE_NAMES } from "../runtime/device.js";
import { holdsRun, RUN_FILES, readConfig } from "../store/model-folder.js";
import { type Settings, settingsSchema, UNSTATED_SCHEDULE } from "./settings.js";

export const resultSchema = z.object({
  /** The last step taken. */
  step: z.int(),
  /** The step that the saved weights are from. Like the loss, null after a divergence. */
  savedStep: z.int().nullable(),
  valLoss: z.number().nullable(),
  valAccuracy: z.number().optional(),
  parameters: z.int(),
  hiddenWidths: z.array(z.int()),
  trainSeconds: z.number(),
  optimizerSeconds: z.number(),
});

export const recordSchema = z.object({
  status: z.enum(["running", "stopped", "finished", "diverged"]),
  settings: settingsSchema.extend({ schedule: settingsSchema.shape.schedule.default(UNSTATED_SCHEDULE) }),
  /** Names have no folders: a model is shipped with this file. */
  data: z.object({
    name: z.string(),
    bytes: z.int(),
    sha256: z.string(),
    // Version 1 read all data as plain text.
    plain: z.boolean().default(true),
  }),
  /** The model that the run started from. */
  init: z.object({ name: z.string(), sha256: z.string(), hiddenWidths: hiddenWidthsSchema }).optional(),
  device: z.enum(DEVICE_NAMES),
  threads: z.int().positive(),
  result: resultSchema.optional(),
});

export type RunResult = z.output<typeof resultSchema>;
export type RunRecord = z.output<typeof recordSchema>;

export function hashOfWeights(params: Named<NdArray>): string {
  const hash = createHash("sha256");
  for (const name of Object.keys(params).sort()) hash.update(params[name].data);
  return hash.digest("hex");
}

export function fingerprintOf({ settings, data, init }: RunRecord): string {
  // Older checkpoints hold a fingerprint without it.
  const schedule = settings.schedule === UNSTATED_SCHEDULE ? undefined : settings.schedule;
  const entries = Object.entries({ ...settings, schedule, init: init?.sha256 }).filter(
    ([, value]) => value !== undefined,
  );
  return createHash("sha256")
    .update(JSON.stringify([data.sha256, entries.sort()]))
    .digest("hex");
}

/** The run in `folder` that is to be resumed, if any. Refuses a folder in which anything would be overwritten. */
export function runToResume(folder: string, resume: boolean): RunRecord | undefined {
  const present = Object.values(RUN_FILES).filter((name) => existsSync(join(folder, name)));
  if (present.length === 0) return undefined;
  if (resume && present.includes(RUN_FILES.config))
    return readConfig(folder, z.object({ training: recordSchema })).training;
  throw new InputError(
    holdsRun(folder)
      ? `--out ${folder} already holds a run. Choose another folder, or add --resume to carry that run on.`
      : `--out ${folder} already holds ${present.join(", ")}, which a run would overwrite. Choose another folder.`,
  );
}

/** Names each given setting that differs from the stored run's. */
export function checkSameRun(
  stored: RunRecord,
  given: Partial<Settings> & { device?: string; threads?: number },
  init: RunRecord["init"],
): void {
  const before: Record<string, unknown> = { ...stored.settings, device: stored.device, threads: stored.threads };
  const changes = Object.entries(given)
    .filter(([name, value]) => value !== undefined && value !== "auto" && value !== before[name])
    .map(([name, value]) =>
      name === "retire"
        ? `--no-retire was ${value ? "" : "not "}given`
        : `${flagOf(name)} was ${before[name] ?? "not given"}, not ${value}`,
    );
  if (init && init.sha256 !== stored.init?.sha256) {
    changes.push(stored.init ? `--init was ${stored.init.name}, with other weights` : "--init was not given");
  }
  if (changes.length > 0) throw cannotResume(changes.join("; "));
}

export function checkSameData({ data: before }: RunRecord, { name, bytes, sha256 }: RunRecord["data"]): void {
  if (sha256 === before.sha256) return;
  throw cannotResume(`the data was ${before.name} (${before.bytes} bytes), and ${name} (${bytes} bytes) is other data`);
}

function cannotResume(cause: string): InputError {
  return new InputError(`Cannot resume: ${cause}. Resume as the run began, or train into another --out.`);
}
