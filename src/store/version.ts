import * as z from "zod";
import { InputError, parseJson } from "../errors.js";

/** The name and version that each stored format carries. A change to a format raises it and adds a migration. */
export const FORMATS = {
  /** Version 2 added models and kinds of data, and version 3 the setting `schedule`. */
  run: { format: "muonkit-run", version: 3 },
  onnx: { format: "muonkit-onnx", version: 1 },
  checkpoint: { format: "muonkit-checkpoint", version: 1 },
  optimizer: { format: "muonkit-optimizer", version: 1 },
  /** Version 2 added `schedule` and `develop.select`. */
  study: { format: "muonkit-study", version: 2 },
  freeze: { format: "muonkit-freeze", version: 1 },
  studyRun: { format: "muonkit-study-run", version: 1 },
  test: { format: "muonkit-test", version: 1 },
  results: { format: "muonkit-results", version: 1 },
  metrics: { version: 1 },
};

/** Reads JSON of a format of ours, and says so first if it is another program's or a later release's. */
export function parseStored<T>(
  { format, version }: { format: string; version: number },
  schema: z.ZodType<T>,
  text: string | undefined,
  label: string,
): T {
  const stamp = z.object({ format: z.literal(format), version: z.int().positive() });
  const found = stamp.safeParse(parseJson(z.unknown(), text ?? "null", label)).data;
  if (!found) throw new InputError(`${label} was not written by muonkit: it has no format "${format}" with a version.`);
  if (found.version > version) {
    throw new InputError(
      `${label} has format version ${found.version}, and this muonkit reads up to ${version}. Upgrade muonkit.`,
    );
  }
  return parseJson(schema, text as string, label);
}
