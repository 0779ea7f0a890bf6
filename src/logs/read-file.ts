import { readFileSync, statSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { InputError } from "../errors.js";
import { NoLossError } from "./log.js";

const MAX_BYTES = 2 ** 28;

/** With LF line ends and no terminal colours. */
export function readLogText(path: string): string {
  if (statSync(path).size > MAX_BYTES) {
    throw new InputError(`${path} is over the limit of 256 MiB for a text log. Keep only its validation lines.`);
  }
  const text = new TextDecoder().decode(readFileSync(path));
  if (text.slice(0, 200).includes("\0"))
    throw new NoLossError(`${path} is binary or UTF-16. Save the log as UTF-8 text.`);
  return stripVTControlCharacters(text).replace(/\r\n?/g, "\n");
}
