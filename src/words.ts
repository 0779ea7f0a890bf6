// Numbers and lists as people read them.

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

/** The first few, and how many more. */
export function listed(names: readonly (string | number)[], most = 6): string {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}

export function counted(count: number, noun: string): string {
  return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Whole from a thousand up, and four significant digits below. */
export function amount(value: number): string {
  return Math.abs(value) >= 1000 ? grouped(value) : String(Number(value.toPrecision(4)));
}
