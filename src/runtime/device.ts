// Chooses and loads a build of ONNX Runtime.
import { availableParallelism } from "node:os";
import { isMainThread } from "node:worker_threads";
import type * as Ort from "onnxruntime-common";
import * as z from "zod";
import { InputError, parseInput } from "../errors.js";
import { oneOf, whole } from "../fields.js";

export const deviceSchema = z.object({
  device: oneOf(["auto", "cpu", "wasm"])
    .optional()
    .describe("the engine; auto is the native one where installed, else WebAssembly (default: auto)"),
  threads: whole(1, 256).optional().describe("threads for the engine (default: one a core, up to 8)"),
});

export type DeviceOptions = z.input<typeof deviceSchema>;

export interface Device {
  name: "cpu" | "wasm";
  /** Results can differ in their last bits with this. */
  threads: number;
  ort: typeof Ort;
}

const MAX_DEFAULT_THREADS = 8;
// In a variable, so that the project builds where this optional package is absent.
const NATIVE_PACKAGE: string = "onnxruntime-node";

// Without this the native build reports the machine and each graph to its maker. Only the main thread can set it.
if (isMainThread) process.env.ORT_DISABLE_TELEMETRY ??= "1";

export async function openDevice(
  options: DeviceOptions = {},
  onNote: (note: string) => void = (note) => process.emitWarning(note),
): Promise<Device> {
  const given = parseInput(deviceSchema, options, (field) => field || "The device options");
  const threads = given.threads ?? Math.min(availableParallelism(), MAX_DEFAULT_THREADS);
  if (given.device !== "wasm") {
    const native = await loadNative();
    if (typeof native !== "string") return { name: "cpu", threads, ort: native };
    if (given.device === "cpu") throw new InputError(`Device cpu is not available: ${native}.`);
    onNote(`Running on WebAssembly, which is several times slower: ${native}.`);
  }
  const ort = await import("onnxruntime-web");
  // WebAssembly's thread pool starts once, with the first count that it is given.
  ort.env.wasm.numThreads ??= threads;
  return { name: "wasm", threads, ort };
}

/** The native build, or why it cannot be used and what to do. */
async function loadNative(): Promise<typeof Ort | string> {
  if (process.env.ORT_DISABLE_TELEMETRY === undefined) {
    return "a worker cannot turn the native engine's telemetry off, so start Node with ORT_DISABLE_TELEMETRY=1";
  }
  return import(NATIVE_PACKAGE).catch(
    () => `${NATIVE_PACKAGE} did not load, so reinstall with ONNXRUNTIME_NODE_INSTALL=skip in the environment`,
  );
}
