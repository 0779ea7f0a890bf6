import { closeSync, fstatSync, openSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { tryLock } from "fs-native-extensions";
import { InputError } from "../errors.js";

/** A process that was just killed takes a moment to let go. */
const PATIENCE_MS = 1500;

/** Takes the folder for this process and returns how to give it back. The system frees it if the process dies. */
export async function lockFolder(folder: string): Promise<() => void> {
  const path = join(folder, ".muonkit.lock");
  const deadline = performance.now() + PATIENCE_MS;
  while (performance.now() < deadline) {
    const descriptor = openSync(path, "a");
    // The last owner may have removed the file since we opened it.
    if (tryLock(descriptor) && fstatSync(descriptor).ino === statSync(path, { throwIfNoEntry: false })?.ino) {
      return () => {
        rmSync(path, { force: true });
        closeSync(descriptor);
      };
    }
    closeSync(descriptor);
    await sleep(50);
  }
  throw new InputError(`${folder} is in use by another muonkit process. Wait for it to end, or choose another --out.`);
}
