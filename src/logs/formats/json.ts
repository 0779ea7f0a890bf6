// JSON Lines, a JSON list of rows, and Hugging Face's trainer_state.json.
import { type Cell, cutOffNote, type Table, tableOfRecords } from "../../data/table.js";
import { InputError } from "../../errors.js";
import { NoLossError } from "../log.js";

/** Objects nested deeper than this hold no metric. */
const MAX_DEPTH = 6;

/** Undefined if it is not JSON. Python's bare NaN and Infinity become text. */
export function parseLoosely(text: string): unknown {
  for (const lenient of [false, true]) {
    try {
      const quoted = (token: string): string => (token.startsWith('"') ? token : `"${token}"`);
      return JSON.parse(lenient ? text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?Infinity|NaN/g, quoted) : text);
    } catch {}
  }
  return undefined;
}

/** `{ val: { loss } }` gives `val/loss`. Lists are left out. */
export function flattened(value: unknown, into = new Map<string, Cell>(), prefix = "", depth = 0): Map<string, Cell> {
  if (typeof value !== "object" || Array.isArray(value) || depth > MAX_DEPTH) return into;
  for (const key in value) {
    const each = (value as Record<string, unknown>)[key];
    if (typeof each !== "object") into.set(prefix + key, typeof each === "boolean" ? Number(each) : (each as Cell));
    else if (each === null) into.set(prefix + key, undefined);
    else flattened(each, into, `${prefix}${key}/`, depth + 1);
  }
  return into;
}

export function looksLikeJson(text: string): boolean {
  return /^\s*(\[\s*)?\{/.test(text);
}

export function readJson(text: string, source: string, notes: string[]): Table {
  const lines = text.split("\n");
  const content = [...lines.keys()].filter((index) => lines[index].trim() !== "");
  if (content.length === 1 || parseLoosely(lines[content[0]]) === undefined) return readDocument(text, source);

  const records: Map<string, Cell>[] = [];
  for (const index of content) {
    const value = parseLoosely(lines[index]);
    if (value !== undefined) records.push(flattened(value));
    else if (index === content.at(-1) && !(text.endsWith("\n") && /\}\W*$/.test(lines[index])))
      notes.push(cutOffNote(source));
    else throw new InputError(`${source}, line ${index + 1} is not JSON. Correct or remove it.`);
  }
  return tableOfRecords(
    source,
    records,
    content.slice(0, records.length).map((index) => index + 1),
  );
}

function readDocument(text: string, source: string): Table {
  const document = parseLoosely(text) as { log_history?: unknown; train_batch_size?: number } | undefined;
  if (document === undefined)
    throw new InputError(`${source} is not valid JSON. If a job is still writing it, try again.`);
  const rows = document.log_history ?? (text.trim().includes("\n") || Array.isArray(document) ? document : [document]);
  if (!Array.isArray(rows))
    throw new NoLossError(`${source} is neither a list of rows nor a trainer_state.json with a log_history.`);
  return tableOfRecords(
    source,
    rows.map((row) => flattened(row)),
    rows.map((_, index) => index + 1),
  );
}
