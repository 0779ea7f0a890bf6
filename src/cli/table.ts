import Table from "cli-table3";
import type { TextTable } from "../report/summary.js";

const BORDERS = ["top", "top-mid", "top-left", "top-right", "bottom", "bottom-mid", "bottom-left", "bottom-right"];
const RULES = ["left", "left-mid", "mid", "mid-mid", "right", "right-mid"];
const chars = { ...Object.fromEntries([...BORDERS, ...RULES].map((name) => [name, ""])), middle: "  " };

export function terminalTable({ title, head, rows }: TextTable): string {
  const table = new Table({ chars, style: { head: [], border: [], "padding-left": 0, "padding-right": 0 } });
  for (const cells of [head, ...rows]) table.push(cells.map((cell) => cell.replace(/\p{Cc}/gu, "\ufffd")));
  return `${title}\n${table.toString().replace(/^/gm, "  ").replace(/ +$/gm, "")}\n`;
}
