// What config.json says of a run, and whether a folder may be trained into.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { InputError } from "../errors.js";
import { flagOf } from "../fields.js";
import { holdsRun, RUN_FILES, readConfig } from "../store/model-folder.js";
import { type Settings, settingsSchema } from "./settings.js";

const resultSchema = z.object({
  /** The last step taken. */
  step: z.int(),
  /** The step that the saved weights are from. Like the loss, null after a divergence. */
  savedStep: z.int().nullable(),
  valLoss: z.number().nullable(),
  parameters: z.int(),
  hiddenWidths: z.array(z.int()),
  trainSeconds: z.number(),
  optimizerSeconds: z.number(),
});

const recordSchema = z.object({
  status: z.enum(["running", "stopped", "finished", "diverged"]),
  settings: settingsSchema,
  /** The name has no folders: a model is shipped with this file. */
  data: z.object({ name: z.string(), bytes: z.int(), sha256: z.string() }),
  device: z.enum(["cpu", "wasm"]),
  threads: z.int().positive(),
  result: resultSchema.optional(),
});

export type RunResult = z.output<typeof resultSchema>;
export type RunRecord = z.output<typeof recordSchema>;

export function sha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

export function fingerprintOf({ settings, data }: RunRecord): string {
  const entries = Object.entries(settings).filter(([, value]) => value !== undefined);
  return sha256(JSON.stringify([data.sha256, entries.sort()]));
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

/** Names each given setting, and the data, that differ from the stored run's. */
export function checkSameRun(
  stored: RunRecord,
  given: Partial<Settings> & { device?: string; threads?: number },
  data: RunRecord["data"],
): void {
  const before: Record<string, unknown> = { ...stored.settings, device: stored.device, threads: stored.threads };
  const changes = Object.entries(given)
    .filter(([name, value]) => value !== undefined && value !== "auto" && value !== before[name])
    .map(([name, value]) =>
      name === "retire"
        ? `--no-retire was ${value ? "" : "not "}given`
        : `${flagOf(name)} was ${before[name] ?? "not given"}, not ${value}`,
    );
  if (data.sha256 !== stored.data.sha256) {
    changes.push(
      `the data was ${stored.data.name} (${stored.data.bytes} bytes), and ${data.name} (${data.bytes} bytes) is other text`,
    );
  }
  if (changes.length > 0) {
    throw new InputError(`Cannot resume: ${changes.join("; ")}. Resume as the run began, or train into another --out.`);
  }
}
