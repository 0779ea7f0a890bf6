// All that the commands write. Models and file names can hold control characters, which a terminal would obey.

const CONTROL = /[^\P{Cc}\n\t]/gu;

export function write(text: string): void {
  process.stdout.write(text.replace(CONTROL, "\ufffd"));
}

export function note(text: string): void {
  process.stderr.write(`${text.replace(CONTROL, "\ufffd")}\n`);
}

export function writeJson(value: object): void {
  // JSON.stringify escapes only the first 32 control characters.
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  process.stdout.write(`${JSON.stringify(value).replace(CONTROL, escaped)}\n`);
}

export function grouped(count: number): string {
  return Math.round(count).toLocaleString("en-US");
}

export function duration(seconds: number): string {
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole}s`;
  const [large, small, units] =
    whole < 3600 ? [whole / 60, whole % 60, "ms"] : [whole / 3600, (whole % 3600) / 60, "hm"];
  return `${Math.floor(large)}${units[0]} ${Math.floor(small)}${units[1]}`;
}
