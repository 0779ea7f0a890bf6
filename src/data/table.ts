// A table in memory, whatever file it came from.
import { InputError } from "../errors.js";
import { type DecimalMark, decimalMarkOf, isAmbiguous, parseNumber } from "./numbers.js";

export type Cell = string | number | undefined;

export interface Table {
  /** Names it in messages. */
  source: string;
  columns: string[];
  /** The line of the file that each row is on. */
  lines: number[];
  cells(column: string): Cell[];
  /** For a column whose own numbers do not show theirs. */
  decimalMark?: DecimalMark;
}

export function tableOfRecords(source: string, records: Map<string, Cell>[], lines: number[]): Table {
  const columns = new Set<string>();
  for (const record of records) for (const column of record.keys()) columns.add(column);
  return { source, columns: [...columns], lines, cells: (column) => records.map((record) => record.get(column)) };
}

/** Views of some rows, for which each column is read once however many views there are. */
export function rowPicker(table: Table): (rows: number[]) => Table {
  const read = new Map<string, Cell[]>();
  const whole = (column: string): Cell[] => {
    if (!read.has(column)) read.set(column, table.cells(column));
    return read.get(column) as Cell[];
  };
  return (rows) => ({
    ...table,
    lines: rows.map((row) => table.lines[row]),
    cells: (column) => rows.map((row) => whole(column)[row]),
  });
}

export function isBlank(cell: Cell): boolean {
  return cell === undefined || (typeof cell === "string" && parseNumber(cell, ".") === undefined);
}

/** Undefined where blank. In a column of `counts`, 1,000 can only be a thousand. */
export function numbersIn(table: Table, column: string, counts = false): (number | undefined)[] {
  const cells = table.cells(column);
  const refuse = (row: number, cause: string): never => {
    throw new InputError(`${table.source}, line ${table.lines[row]}: "${cells[row]}" in column "${column}" ${cause}.`);
  };
  let mark: DecimalMark | undefined;
  for (let row = 0; row < Math.min(cells.length, 1000) && !mark; row++) {
    const cell = cells[row];
    if (typeof cell === "string" && /[.,]/.test(cell)) mark = decimalMarkOf(cell);
  }
  const ambiguous = mark ? -1 : cells.findIndex((cell) => typeof cell === "string" && isAmbiguous(cell));
  mark ??= counts && ambiguous >= 0 ? "." : table.decimalMark;
  if (!mark && ambiguous >= 0)
    refuse(ambiguous, "may have a decimal comma or a thousands separator. Save it with a decimal point");
  return cells.map((cell, row) => {
    const value = typeof cell === "string" ? parseNumber(cell, mark ?? ".") : cell;
    return value === null ? refuse(row, "is not a number. Correct or remove it") : value;
  });
}

export function cutOffNote(source: string): string {
  return `The end of ${source} is cut off, as by a job that is still writing, and was left out.`;
}
