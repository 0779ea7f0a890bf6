import type { Summary } from "./summary.js";

/** Names come from users' files, and must not become markup, a link or a mention. */
function escaped(text: string): string {
  return text
    .replace(/\s+/g, " ")
    .replace(/[\\`*_[\]<>|~&$#!]/g, "\\$&")
    .replace(/@|:(?=\/\/)/g, "$&\u200b");
}

export function toMarkdown({ tables, notes, sentences }: Summary): string {
  const line = (cells: string[]): string => `| ${cells.map(escaped).join(" | ")} |`;
  const blocks = tables.map(({ title, head, rows }) =>
    [`**${escaped(title)}**\n`, line(head), line(head.map(() => "---")), ...rows.map(line)].join("\n"),
  );
  const list = notes.map((note) => `- ${escaped(note)}`).join("\n");
  return `${[...blocks, list, ...sentences.map(escaped)].filter(Boolean).join("\n\n")}\n`;
}
