import { numbersIn, type Table } from "../data/table.js";
import { secondsPerUnit } from "./names.js";

/** No run lasts this long, so a larger reading is a date. */
export const UNIX_SECONDS = 3e8;
const UNIX_MILLISECONDS = 1e11;

const ISO_DATE = /^\s*\d{4}-\d\d-\d\d[T ]\d/;
const HOURS_MINUTES_SECONDS = /^\s*\d+:\d\d:\d\d(\.\d+)?\s*$/;

/** A column of times, in seconds. */
export function secondsIn(table: Table, column: string): (number | undefined)[] {
  const cells = table.cells(column);
  const first = String(cells.find((cell) => cell !== undefined && cell !== ""));
  const readText = (read: (text: string) => number): (number | undefined)[] =>
    cells.map((cell) => (cell ? read(String(cell).trim()) : undefined));
  if (ISO_DATE.test(first)) return readText((text) => Date.parse(text) / 1000);
  if (HOURS_MINUTES_SECONDS.test(first))
    return readText((text) => text.split(":").reduce((total, part) => total * 60 + Number(part), 0));
  const unit = secondsPerUnit(column);
  return numbersIn(table, column).map((value) => value && (value > UNIX_MILLISECONDS ? value / 1000 : value * unit));
}
