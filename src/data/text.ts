// Reads a text file, or a folder of them, as byte tokens.
import { isUtf8 } from "node:buffer";
import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { sum } from "../arrays.js";
import { InputError } from "../errors.js";
import { listed } from "../words.js";

export const SAMPLE_TEXT = fileURLToPath(new URL("../../sample/speeches.txt", import.meta.url));

const MAX_BYTES = 2 ** 30;
const [LINE_FEED, CARRIAGE_RETURN] = [10, 13];
const BYTE_ORDER_MARK = Buffer.from("\ufeff");
const NOT_TEXT = "not UTF-8 text (binary, or another encoding such as UTF-16 or Windows-1252)";

export interface TextOptions {
  /** Leaves out a subfolder. */
  skipFolder?(path: string): boolean;
  onNote?(note: string): void;
}

/** A folder's files are joined in order of name, each starting on a new line. */
export function readText(path: string, { skipFolder, onNote }: TextOptions = {}): Uint8Array {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new InputError(`${path} does not exist. Give the path of a text file or a folder of them.`);
  const files = stats.isDirectory() ? [...filesUnder(path, skipFolder, new Set())] : [path];
  if (sum(files.map((file) => statSync(file).size)) > MAX_BYTES) {
    throw new InputError(`${path} is over the limit of 1 GiB of text. Use a part of it.`);
  }

  const parts: Uint8Array[] = [];
  const skipped: string[] = [];
  for (const file of files) {
    const bytes = readFileSync(file);
    if (!isUtf8(bytes) || bytes.includes(0)) {
      skipped.push(relative(path, file));
      continue;
    }
    const text = withPlainLineEnds(bytes.subarray(bytes.subarray(0, 3).equals(BYTE_ORDER_MARK) ? 3 : 0));
    if (text.length === 0) continue;
    if (parts.length > 0 && parts.at(-1)?.at(-1) !== LINE_FEED) parts.push(Uint8Array.of(LINE_FEED));
    parts.push(text);
  }

  if (parts.length === 0) {
    const subject = stats.isDirectory() ? `Every file in ${path}` : path;
    if (skipped.length > 0) throw new InputError(`${subject} is ${NOT_TEXT}. Save the text as UTF-8.`);
    throw new InputError(`${path} is empty. Give a file or folder with text in it.`);
  }
  if (skipped.length > 0) {
    onNote?.(`Skipped ${skipped.length} of ${files.length} files as ${NOT_TEXT}: ${listed(skipped)}`);
  }
  return parts.length === 1 ? parts[0] : Buffer.concat(parts);
}

function* filesUnder(folder: string, skipFolder: TextOptions["skipFolder"], visited: Set<string>): Generator<string> {
  // A link can lead back to a folder above it.
  const real = realpathSync(folder);
  if (visited.has(real)) return;
  visited.add(real);
  for (const name of readdirSync(folder).sort()) {
    if (name.startsWith(".") || name === "node_modules") continue;
    const path = join(folder, name);
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats?.isFile()) yield path;
    else if (stats?.isDirectory() && !skipFolder?.(path)) yield* filesUnder(path, skipFolder, visited);
  }
}

/** CRLF and CR become LF, in place, so that a text gives the same tokens wherever it was saved. */
function withPlainLineEnds(bytes: Buffer): Buffer {
  let length = bytes.indexOf(CARRIAGE_RETURN);
  if (length < 0) return bytes;
  for (let index = length; index < bytes.length; index++) {
    if (bytes[index] !== CARRIAGE_RETURN) bytes[length++] = bytes[index];
    else if (bytes[index + 1] !== LINE_FEED) bytes[length++] = LINE_FEED;
  }
  return bytes.subarray(0, length);
}
