// Makes a command's flags from a schema, and reads them back through it.
import type { Command } from "commander";
import * as z from "zod";
import { parseInput } from "../errors.js";
import { flagOf } from "../fields.js";

/** A switch in the schema is on by default, and gets a `--no-` flag. */
export function addFlags(command: Command, schema: z.ZodObject): Command {
  for (const [name, field] of Object.entries(schema.shape)) {
    let [inner, description] = [field, field.description];
    while ("unwrap" in inner) {
      inner = inner.unwrap();
      description ??= inner.description;
    }
    if (inner instanceof z.ZodBoolean) command.option(flagOf(name).replace("--", "--no-"), description);
    else if (inner instanceof z.ZodEnum) command.option(`${flagOf(name)} <${inner.options.join("|")}>`, description);
    else command.option(`${flagOf(name)} <number>`, description);
  }
  return command.option("--json", "print one JSON object");
}

/** Only what was typed, so that a config file or a resumed run can supply the rest. */
export function readFlags<Schema extends z.ZodObject>(command: Command, schema: Schema): z.output<Schema> {
  const typed = command.opts();
  const values = Object.keys(schema.shape)
    .filter((name) => command.getOptionValueSource(name) === "cli")
    .map((name) => [name, numberIfSpelled(typed[name])]);
  const describe = (name: string): string => `${flagOf(name)} ${typed[name]}`;
  return parseInput(schema, Object.fromEntries(values), describe);
}

/** Text with a digit in it is meant as a number. If it is not one, the schema then says so. */
export function numberIfSpelled(value: unknown): unknown {
  return typeof value === "string" && /\d/.test(value) ? Number(value) : value;
}
