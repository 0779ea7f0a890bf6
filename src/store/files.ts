// Whole files, written atomically.
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { rename, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { decodeSafetensors, encodeSafetensors, type TensorFile } from "./safetensors.js";

/** A fixed name, so that what a kill leaves behind is reused. The folder's lock keeps two runs from sharing it. */
function temporaryPath(path: string): string {
  return join(dirname(path), `.${basename(path)}.partial`);
}

export async function writeAtomically(path: string, content: string | Uint8Array[]): Promise<void> {
  await writeFile(temporaryPath(path), content, { flush: true });
  await rename(temporaryPath(path), path);
}

export async function removeFile(path: string): Promise<void> {
  await rm(temporaryPath(path), { force: true });
  await rm(path, { force: true });
}

export function writeTensors(path: string, file: TensorFile): Promise<void> {
  return writeAtomically(path, encodeSafetensors(file));
}

export function readTensors(path: string): TensorFile {
  const descriptor = openSync(path, "r");
  const read = (offset: number, length: number): Uint8Array => {
    const bytes = new Uint8Array(length);
    readSync(descriptor, bytes, 0, length, offset);
    return bytes;
  };
  try {
    return decodeSafetensors({ size: fstatSync(descriptor).size, read }, path);
  } finally {
    closeSync(descriptor);
  }
}
