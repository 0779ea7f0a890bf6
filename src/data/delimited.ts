// CSV and its relatives, as people save them.
import Papa from "papaparse";
import { groupBy } from "../arrays.js";
import { InputError } from "../errors.js";
import { type DecimalMark, decimalMarkOf, looksNumeric } from "./numbers.js";
import { cutOffNote, type Table } from "./table.js";

/** In order of preference: a file of decimal commas also splits evenly at them. */
const DELIMITERS = ["\t", ";", "|", ","];
/** The delimiter, the header and the decimal mark are judged from this many rows. */
const PREVIEW_ROWS = 60;

/** Blank, or a unit under a column's name. Other units of time are not passed over, since they change the numbers. */
const FILLER = /^\s*[([]?(|-+|s|sec|%|nats)[)\]]?\s*$/;

const hasContent = (row: string[]): boolean => row.some((cell) => !FILLER.test(cell)) && !row[0].startsWith("# ");

/** Undefined if the text is no table. Its lines must end in LF. */
export function readDelimited(text: string, source: string, notes: string[]): Table | undefined {
  const layout = findLayout(text);
  if (!layout) return undefined;
  const { delimiter, header } = layout;
  const { data, errors } = Papa.parse<string[]>(text, { delimiter, newline: "\n" });
  const names = data[header].map((name) => name.trim());
  const repeatsHeader = (row: string[]): boolean => names.every((name, index) => row[index]?.trim() === name);
  const kept = [...data.keys()].filter(
    (index) => index > header && hasContent(data[index]) && !repeatsHeader(data[index]),
  );
  const rows = kept.map((index) => data[index]);

  const last = data.length - 1;
  const openQuote = errors.find(({ code, row = 0 }) => code === "MissingQuotes" && row > header);
  if (openQuote && data[last].some((cell) => cell.includes("\n"))) {
    throw new InputError(`${source}, line ${last + 1}: a quote is never closed. Close or remove it.`);
  }
  if (kept.at(-1) === last && (openQuote || endsCutOff(rows, names.length))) {
    notes.push(cutOffNote(source));
    rows.pop();
    kept.pop();
  }
  const long = rows.findIndex((row) => row.length > names.length && hasContent(row.slice(names.length)));
  if (long >= 0) {
    const remedy = "Quote the cells that hold the separator, such as numbers with a decimal comma";
    throw new InputError(
      `${source}, line ${kept[long] + 1}: ${rows[long].length} cells under ${names.length} names. ${remedy}.`,
    );
  }

  const columns = names.map((name, index) => (names.indexOf(name) < index ? `${name} (${index + 1})` : name));
  const positions = new Map(columns.map((column, index) => [column, index]));
  return {
    source,
    columns,
    lines: kept.map((index) => index + 1),
    cells(column) {
      const position = positions.get(column) as number;
      return rows.map((row) => row[position]);
    },
    decimalMark: provenMark(rows.slice(0, PREVIEW_ROWS)) ?? (delimiter === ";" && /\d,\d/.test(text) ? "," : undefined),
  };
}

function provenMark(rows: string[][]): DecimalMark | undefined {
  for (const row of rows) for (const cell of row) if (decimalMarkOf(cell)) return decimalMarkOf(cell);
  return undefined;
}

/** The header is the row of names that the most rows below it match in width. Titles above it are passed over. */
function findLayout(text: string): { delimiter: string; header: number } | undefined {
  let best: { delimiter: string; header: number; score: number } | undefined;
  const start = text.split("\n", PREVIEW_ROWS).join("\n");
  for (const delimiter of DELIMITERS.filter((each) => start.includes(each))) {
    const rows = Papa.parse<string[]>(start, { delimiter, newline: "\n" }).data;
    const filled = [...rows.keys()].filter((index) => hasContent(rows[index]) && rows[index].length > 1);
    const widths = groupBy(filled, (index) => rows[index].length);
    for (const index of filled) {
      const names = rows[index].filter((cell) => cell.trim() !== "");
      if (names.length < 2 || names.some(looksNumeric)) continue;
      const below = rows.slice(index + 1).find(hasContent);
      if (below && !below.some(looksNumeric)) continue;
      const score = (widths.get(rows[index].length) as number[]).filter((other) => other > index).length + names.length;
      if (score > (best?.score ?? 0)) best = { delimiter, header: index, score };
    }
  }
  return best;
}

/** With no final newline, a last row is cut off if it lacks cells or if its last cell is unlike all those above it. */
function endsCutOff(rows: string[][], width: number): boolean {
  const row = rows[rows.length - 1];
  if (row.length !== width) return row.length < width;
  const above = rows
    .slice(-PREVIEW_ROWS, -1)
    .map((each) => each[width - 1] ?? "")
    .filter((cell) => cell !== "");
  const cell = row[width - 1];
  if (above.length < 2 || !above.every(looksNumeric)) return false;
  if (cell === "")
    return above.length === Math.min(rows.length, PREVIEW_ROWS) - 1 && row.slice(0, -1).every((each) => each !== "");
  if (!looksNumeric(cell)) return true;
  if (!/\d$/.test(cell)) return /[.,]$/.test(cell);
  const decimalsOf = (number: string): number => /[.,](\d+)$/.exec(number)?.[1].length ?? 0;
  const decimals = above.map(decimalsOf);
  const [fewest, most] = [Math.min(...decimals), Math.max(...decimals)];
  // A counter that lost digits, a fixed precision that lost decimals, or a full-precision number that lost many.
  if (most === 0)
    return (
      cell.length < above[above.length - 1].length && above.every((each, at) => at === 0 || +each > +above[at - 1])
    );
  return decimalsOf(cell) < (fewest === most && fewest >= 3 && fewest < 12 ? fewest : fewest - 6);
}
