// Schemas for single settings, with messages that read well after a flag's name.
import * as z from "zod";

export function whole(min: number, max: number): z.ZodInt {
  return z
    .int({ error: `must be a whole number from ${min} to ${max}` })
    .min(min)
    .max(max);
}

export function positive(max?: number): z.ZodNumber {
  const schema = z.number({ error: `must be a number above 0${max ? ` and at most ${max}` : ""}` }).positive();
  return max ? schema.max(max) : schema;
}

export function nonNegative(max?: number): z.ZodNumber {
  const schema = z.number({ error: `must be a number ${max ? `from 0 to ${max}` : "of at least 0"}` }).nonnegative();
  return max ? schema.max(max) : schema;
}

export function oneOf<const Values extends readonly string[]>(
  values: Values,
): z.ZodEnum<z.util.ToEnum<Values[number]>> {
  return z.enum(values, { error: `must be ${values.length > 1 ? "one of " : ""}${values.join(", ")}` });
}

export const seedField = whole(0, 2 ** 32 - 1);

/** `weightDecay` is `--weight-decay`. */
export function flagOf(setting: string): string {
  return `--${setting.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}
